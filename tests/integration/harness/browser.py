"""Headless Chromium, used as an operator uses it: with a real pointer and real keys."""
import contextlib
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from .support import wait_for

PHONE, DESKTOP = (390, 800), (1100, 800)


class Page:
    """Parts of the page are named by CSS selectors."""

    def __init__(self, driver):
        self.driver = driver
        self.script = driver.execute_script

    def resize(self, size):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def texts(self, selector):
        """The text of each part that is shown."""
        return self.script("""return [...document.querySelectorAll(arguments[0])]
                              .filter((part) => part.checkVisibility())
                              .map((part) => part.innerText)""", selector)

    def await_text(self, selector, text):
        """Returns the whole text of the part that has it."""
        return wait_for(lambda: [shown for shown in self.texts(selector) if text in shown],
                        f"{text!r} in {selector}")[0]

    def await_count(self, selector, count):
        wait_for(lambda: len(self.texts(selector)) == count, f"{count} of {selector}")

    def is_in_window(self, selector):
        return self.script("""const box = arguments[0].getBoundingClientRect();
                              return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight""",
                           self.find(selector))

    def scroll_to(self, top):
        self.driver.execute_async_script(
            "scrollTo(0, arguments[0]); requestAnimationFrame(arguments[1])", top)

    def settled(self, selector):
        """The button, once it is in the window and takes a press."""
        button = self.find(selector)
        if not self.is_in_window(selector):
            self.script("arguments[0].scrollIntoView({block: 'center'})", button)
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        wait_for(lambda: self.script("return arguments[0].ariaDisabled", button) != "true",
                 f"{selector} to stand still")
        return button

    def pointer(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def click(self, selector):
        self.pointer().click(self.settled(selector)).perform()

    def second_click(self, button):
        """The second half of a double click."""
        x, y = self.script("const box = arguments[0].getBoundingClientRect();"
                           "return [box.left + 5, box.top + 5]", button)
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 2}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    @contextlib.contextmanager
    def blocked(self, pattern):
        """Fails the requests whose address matches, as a cut connection does."""
        self.driver.execute_cdp_cmd("Network.enable", {})
        self.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": [pattern]})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})

    @contextlib.contextmanager
    def clock_stopped(self):
        """Makes each press come right after the last move, however slow the machine is."""
        self.script("const now = performance.now() + 6e4; performance.now = () => now")
        try:
            yield
        finally:
            self.driver.refresh()

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()


@contextlib.contextmanager
def chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
             "disable-background-networking", "disable-component-update", "disable-dev-shm-usage",
             f"user-data-dir={profile}"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver)
