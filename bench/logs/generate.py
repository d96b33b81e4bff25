#!/usr/bin/env python3
"""Write a seeded access log in the Common Log Format to standard output."""

import argparse
import random
import sys

SECTIONS = ["api", "docs", "blog", "static", "shop", "search", "login", "admin", "feed", "help", "about", "café"]
STATUSES = [200] * 16 + [301, 304, 304, 404, 404, 500]


def make_line(rng: random.Random) -> bytes:
    if rng.randrange(1000) == 0:
        return b"connection reset by peer\n"
    time = f"02/Jan/2027:{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02} +0000"
    section = SECTIONS[min(rng.randrange(len(SECTIONS)), rng.randrange(len(SECTIONS)))]
    request = f"{rng.choice(['GET', 'GET', 'GET', 'POST'])} /{section}/{rng.randrange(100_000)} HTTP/1.1"
    status = rng.choice(STATUSES)
    size = "-" if status == 304 else rng.randrange(50_000)
    return f'192.0.2.{rng.randrange(256)} - - [{time}] "{request}" {status} {size}\n'.encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int)
    remaining = parser.parse_args().megabytes * 1_000_000
    rng = random.Random(1)
    # Drawing from a pool makes a gigabyte in seconds.
    pool = [make_line(rng) for _ in range(50_000)]
    while remaining > 0:
        remaining -= sys.stdout.buffer.write(b"".join(rng.choices(pool, k=1000)))


if __name__ == "__main__":
    main()
