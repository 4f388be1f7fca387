"""Times a report of 200,000 events: making it, opening it, and scrolling it in Chromium."""

import statistics
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

from browser import start_chromium
from harness import EXAMPLES, POREL
from pubsub_model import Generator, Workload
from selenium.webdriver import Chrome

EVENTS = 200_000
BROKERS = Workload(brokers=20, clients=40, commands=1_000, topics=40, churn=0.1, reports=1)
FRAMES = 120

# Scrolls as a fast wheel does, from the middle, and gives each frame's time in milliseconds.
SCROLL = """
const [frames, done] = arguments;
const port = document.getElementById("viewport");
const times = [];
port.scrollIntoView();
port.scrollTop = port.scrollHeight / 2;
requestAnimationFrame(function step(now) {
  port.scrollTop += 60;
  if (times.push(now) <= frames) requestAnimationFrame(step);
  else done(times.slice(1).map((time, i) => time - times[i]));
});
"""
PAINTED = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def record(directory: Path, *command: object) -> Path:
    """The first 200,000 events of a run."""
    whole, trace = directory / "whole.jsonl", directory / "trace.jsonl"
    words = [POREL, *map(str, command), "--fault", "drop p=0.02", "--trace", whole]
    subprocess.run(words, check=True, capture_output=True)
    with whole.open("rb") as source:
        lines = list(islice(source, EVENTS))
    assert len(lines) == EVENTS
    trace.write_bytes(b"".join(lines))
    return trace


def busy_seconds(driver: Chrome) -> float:
    """The CPU time of the page's main thread, which a loaded machine does not inflate."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def scroll(driver: Chrome, what: str) -> None:
    before = busy_seconds(driver)
    frames = sorted(driver.execute_async_script(SCROLL, FRAMES))
    each = 1000 * (busy_seconds(driver) - before) / FRAMES
    print(
        f"  scrolling, {what}: a frame every {statistics.median(frames):.1f} ms,"
        f" 95% within {frames[len(frames) * 95 // 100]:.1f} ms; {each:.1f} ms of CPU a frame"
    )


def measure(driver: Chrome, name: str, trace: Path) -> None:
    page = trace.with_name(f"{name}.html")
    start = time.perf_counter()
    subprocess.run([POREL, "report", trace, "-o", page], check=True, capture_output=True)
    made = time.perf_counter() - start
    print(f"{name}: made in {made:.2f} s, {page.stat().st_size / 1e6:.1f} MB")

    driver.switch_to.new_window("tab")
    driver.execute_cdp_cmd("Performance.enable", {})
    start = time.perf_counter()
    driver.get(page.as_uri())
    driver.execute_async_script(PAINTED)
    opened = time.perf_counter() - start
    print(f"  opened in {opened:.2f} s (the target is 3 s); {busy_seconds(driver):.2f} s of CPU")
    assert driver.find_elements("css selector", "#chart .mark")
    scroll(driver, "usual layers")
    driver.find_element("id", "viewport").send_keys("256")
    scroll(driver, "all layers")
    assert driver.get_log("browser") == []


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, start_chromium() as driver:
        directory = Path(scratch)
        driver.set_script_timeout(600)
        rounds = [EXAMPLES / "ping-pong.scenario", "--set", "process ping.command=./ping 6000"]
        measure(driver, "ping-pong", record(directory, "run", *rounds))
        commands = directory / "commands.txt"
        commands.write_text(Generator(1, BROKERS).text(), encoding="utf-8")
        measure(driver, "20-brokers", record(directory, "replay", commands))


if __name__ == "__main__":
    main()
