// Lists what makes the page hard to read on a screen of the given width.
(width) => {
  const faults = [];
  const wide = Math.max(document.documentElement.scrollWidth, innerWidth);
  if (wide > width) faults.push(`the page is ${wide}px wide`);

  const channels = (color) => color.match(/[\d.]+/g).map(Number);
  const luminance = (color) => {
    const [r, g, b] = channels(color).map((c) => c / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (element) => {
    if (!element) return "rgb(255, 255, 255)";
    const color = getComputedStyle(element).backgroundColor;
    return channels(color)[3] === 0 ? behind(element.parentElement) : color;
  };

  const texts = [...document.body.querySelectorAll(":not(option)")].filter((element) =>
    element.matches("select, input:not([type=hidden])") ||
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
  if (!texts.length) faults.push("the page has no text");
  for (const element of texts) {
    const style = getComputedStyle(element);
    const what = element.outerHTML.slice(0, 60);
    const [dark, light] = [luminance(style.color), luminance(behind(element))].sort((a, b) => a - b);
    const contrast = (light + 0.05) / (dark + 0.05);
    if (contrast < 4.5) faults.push(`${what} has a contrast of ${contrast.toFixed(1)}`); // WCAG AA
    if (parseFloat(style.fontSize) < 12) faults.push(`${what} is set in ${style.fontSize}`);
    if (element.getBoundingClientRect().right > width) faults.push(`${what} runs off the screen`);
  }
  for (const button of document.querySelectorAll("button")) {
    const label = document.createRange();
    label.selectNodeContents(button);
    if (label.getClientRects().length > 1 || button.scrollWidth > button.clientWidth) faults.push(`${button.innerText} does not fit its button`);
  }
  for (const target of document.querySelectorAll("a, button, summary, select, input:not([type=hidden])")) {
    const box = target.getBoundingClientRect();
    if (Math.min(box.width, box.height) < 24) faults.push(`${target.outerHTML.slice(0, 60)} is ${box.width} by ${box.height}px`);
  }
  for (const form of document.forms) {
    if (form.querySelector("button ~ label, button ~ input")) faults.push(`${form.innerText} has a field after its button`);
  }
  return faults;
}
