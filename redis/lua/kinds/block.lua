-- A block refuses the client under any rule until c.ends.
definitions[BLOCKED] = function()
  local block = {}

  function block.read(c, ends, _, _, records)
    if records > 0 or blockCounter then corrupt() end
    c.ends, blockCounter = ends, c
  end

  function block.write(c)
    if c.ends > ZERO then
      local ms, ns = toStamp(c.ends)
      return ms, encode(COUNTER, c.slot, ms, ns, 0, 0, 0, 0)
    end
  end

  function block.lasts(c) return c.ends end

  -- extend never shortens a block.
  function block.extend(span)
    if not blockCounter then block.read(add(block, BLOCK_SLOT), ZERO, 0, 0, 0) end
    if blockCounter.ends < span then blockCounter.ends, changed = span, true end
  end

  function block.lift()
    if blockCounter then blockCounter.ends, changed = ZERO, true end
  end

  return block
end
