"""What makes a page hard to read on a narrow screen."""

_FAULTS = """() => {
    const faults = document.documentElement.scrollWidth > innerWidth ? ["too wide"] : [];
    for (const text of document.querySelectorAll("svg text")) {
        const scale = text.ownerSVGElement.getScreenCTM().a;
        if (parseFloat(getComputedStyle(text).fontSize) * scale < 11)
            faults.push(`small: ${text.textContent}`);
    }
    for (const box of document.querySelectorAll(".sideways, .scrolling")) {
        box.scrollLeft = box.scrollWidth;
        const name = box.querySelector("tr:last-child > :first-child");
        const [own, all] = [name ?? box, box].map(one => one.getBoundingClientRect());
        if (own.left < all.left - 1 || (name && box.scrollLeft && own.width > all.width * 0.6))
            faults.push(`row names: ${name.textContent}`);
    }
    return faults;
}"""


def faults(page):
    return page.evaluate(_FAULTS)
