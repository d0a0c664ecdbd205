package weirstore

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/weir/weir/core/internal/ledger"
	"github.com/weir/weir/core/internal/quota"
)

// A value is stored as below, little-endian. Later releases must read it.
//
//	1 byte   the version, 1
//	8 bytes  last
//	8 bytes  skew
//	any      the encoded quota.State
//	4 bytes  the CRC-32 (IEEE) of all that
//
// A later version keeps the first byte and the checksum where they are.
const (
	version      = 1
	headerSize   = 17
	checksumSize = 4
)

// givenClockKeep is the least that a value is kept under WithClock, since that
// clock may stand still while the store's runs on.
const givenClockKeep = 10 * time.Minute

var (
	errDamaged = errors.New("the value is damaged")
	errNewer   = errors.New("the value was written by a later release")
	// errImpossible is for a value whose checksum is sound, but on which a rule panics.
	errImpossible = errors.New("the value holds impossible numbers")
)

// A value is one client as it is stored. The zero value has spent nothing.
type value struct {
	last    int64 // the time of the last write, below which the client's never goes
	skew    int64 // to add to the store's clock, which has stepped back by that much
	encoded []byte
}

// decode leaves v zero after an error.
func (v *value) decode(stored []byte) error {
	if len(stored) == 0 {
		return nil
	}
	end := len(stored) - checksumSize
	if end < 1 || crc32.ChecksumIEEE(stored[:end]) != binary.LittleEndian.Uint32(stored[end:]) {
		return errDamaged
	}
	if stored[0] > version {
		return errNewer
	}
	if stored[0] != version || end < headerSize {
		return errDamaged
	}
	if state := new(quota.State); state.Decode(stored[headerSize:end], nil, make([]byte, end)) != nil || state.CheckLedger() != nil {
		return errNewer // sound, but with a kind of counter that is unknown here
	}
	v.last, v.skew = int64(binary.LittleEndian.Uint64(stored[1:])), int64(binary.LittleEndian.Uint64(stored[9:]))
	v.encoded = stored[headerSize:end]
	return nil
}

// state returns a new copy of the state.
func (v *value) state() *quota.State {
	state := &quota.State{Leased: true}
	_ = state.Decode(v.encoded, nil, make([]byte, len(v.encoded))) // decode has tried it
	state.Migrate(v.last - v.skew)
	return state
}

// time returns the client's time, by given or else by the store's now.
//
// When the clock steps back, the client's time goes on from where it was:
// waiting for the clock to catch up would refill nothing meanwhile.
func (v *value) time(given, now time.Time) (at quota.Time, steppedBack bool) {
	// Replicas that each bring their own reading differ a little, which is no step.
	wall, slack := now.UnixNano(), int64(time.Second)
	if !given.IsZero() {
		wall, slack = given.UnixNano(), ledger.MaxStepBack*int64(time.Millisecond)
	}
	if steppedBack = wall+v.skew < v.last-slack; steppedBack {
		v.skew = v.last - wall
	}
	if at.Now, at.Wall = max(wall+v.skew, v.last), wall; !given.IsZero() {
		at.Wall = at.Now - v.skew
	}
	return at, steppedBack
}

// write returns the Write that saves state.
func (v *value) write(state *quota.State, at quota.Time, now time.Time, givenClock bool) Write {
	keep := time.Duration(state.Prune(at).Keep)
	if keep == 0 {
		return Write{Delete: true}
	}
	if givenClock {
		keep = max(keep, givenClockKeep)
	} else {
		keep += time.Duration(at.Now - at.Wall - v.skew)
	}
	end := headerSize + state.Size(nil)
	stored := make([]byte, end, end+checksumSize)
	stored[0] = version
	binary.LittleEndian.PutUint64(stored[1:], uint64(at.Now))
	binary.LittleEndian.PutUint64(stored[9:], uint64(v.skew))
	state.Encode(stored[headerSize:])
	return Write{Value: binary.LittleEndian.AppendUint32(stored, crc32.ChecksumIEEE(stored)), Expires: now.Add(keep)}
}
