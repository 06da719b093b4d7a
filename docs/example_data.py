#!/usr/bin/env python3
"""Writes the simulated tables that the manual's guides read into the working folder. It needs no package."""

import csv
import math
import random
from collections.abc import Iterable, Iterator
from statistics import NormalDist

Row = dict[str, object]

# Every draw comes from random.random(), the one function whose sequence Python keeps from version to version.


def normal(mean: float = 0, deviation: float = 1) -> float:
    return NormalDist(mean, deviation).inv_cdf(random.random())


def exponential(rate: float = 1) -> float:
    return -math.log(1 - random.random()) / rate


def poisson(mean: float) -> int:
    count = 0
    while (mean := mean - exponential()) > 0:
        count += 1
    return count


def stores(first: int = 0, count: int = 90) -> Iterator[Row]:
    """Three kinds of store, of which the last has the most rivals. `typed` is `sales` with errors in 5% of the rows."""
    for store in range(first, first + count):
        kind = store % 3
        intercept, slope = [(50, -2), (58, -5), (82, -9)][kind]
        rivals = poisson([2, 2, 5][kind])
        for week in range(1, 11):
            price, adverts = 3 + 2 * random.random(), poisson(2)
            sales = normal(intercept + slope * price + 1.5 * adverts, 2)
            typed = sales + 30 * (random.random() < 0.05)
            yield dict(
                store=f"s{store}", week=week, sales=sales, price=price, adverts=adverts, rivals=rivals, typed=typed
            )


def visits(patients: int = 90, weeks: int = 16) -> Iterator[Row]:
    """The dose protects two patients in three, and harms the third."""
    for patient in range(patients):
        slope, age = 1.0 if patient % 3 == 2 else -1.5, round(normal(50, 10))
        for week in range(1, weeks + 1):
            dose = int(4 * random.random())
            odds = math.exp(slope * (dose - 1) + 0.03 * (age - 50))
            sick = "yes" if random.random() < odds / (1 + odds) else "no"
            yield dict(patient=f"p{patient}", week=week, sick=sick, dose=dose, age=age)


def diaries() -> Iterator[Row]:
    """Fewer patients like those of `visits`, followed for two years."""
    return visits(30, 104)


def accidents() -> Iterator[Row]:
    """Overtime raises the rate of accidents in every second plant. The rate also varies at random by month."""
    for plant in range(60):
        workers = round(math.exp(normal(6, 0.4)))
        for month in range(1, 13):
            overtime = 2 * random.random()
            rate = 0.01 * math.exp(0.8 * overtime * (plant % 2) + normal(0, 0.3))
            yield dict(
                plant=f"p{plant}", month=month, accidents=poisson(rate * workers), overtime=overtime, workers=workers
            )


def firms() -> Iterator[Row]:
    """Two slopes on the cash flow, which is correlated with the firm's own level."""
    for firm in range(80):
        level = normal(0, 3)
        for year in range(2015, 2023):
            cash = normal(level / 3)
            investment = normal(level + [0.5, 2.5][firm % 2] * cash - (year == 2020))
            yield dict(firm=f"f{firm}", year=year, investment=investment, cash=cash)


def recoveries() -> Iterator[Row]:
    """The treatment speeds recovery in every second hospital, and slows it in the others. Follow-up is 60 days."""
    for hospital in range(30):
        baseline = math.exp(normal(-3.5, 0.4))
        for patient in range(30):
            treated = patient % 2
            days = math.ceil(exponential(baseline * math.exp([1.2, -0.8][hospital % 2] * treated)))
            yield dict(hospital=f"h{hospital}", days=min(days, 60), recovered=int(days <= 60), treated=treated)


def deaths() -> Iterator[Row]:
    """Three mixes of four causes, in towns of very different sizes."""
    causes = ["heart", "cancer", "lung", "injury"]
    mixes = [(0.45, 0.3, 0.15, 0.1), (0.3, 0.3, 0.3, 0.1), (0.35, 0.25, 0.1, 0.3)]
    for town in range(90):
        total = math.exp(normal(5, 0.7))
        counts = {cause: poisson(total * share) for cause, share in zip(causes, mixes[town % 3], strict=True)}
        yield dict(town=f"t{town}", **counts)


def seeds(first: int = 0, count: int = 180) -> Iterator[Row]:
    """Three varieties, measured in millimetres and milligrams."""
    for seed in range(first, first + count):
        length, width, mass = [(5.0, 2.8, 30), (6.2, 3.6, 48), (7.0, 2.7, 40)][seed % 3]
        yield dict(seed=f"s{seed}", length=normal(length, 0.3), width=normal(width, 0.15), mass=normal(mass, 4))


def river() -> Iterator[Row]:
    """The level changes in 1800 and 1920, a wet year tends to follow a wet year, and 1750 has a flood."""
    noise = 0.0
    for year in range(1700, 2000):
        noise = normal(0.5 * noise)
        flow = (20 if year < 1800 else 24 if year < 1920 else 19) + noise + 15 * (year == 1750)
        yield dict(year=year, flow=flow, storms=poisson(2 if year < 1880 else 5))


SIDE = 20


def districts() -> Iterator[Row]:
    """The risk is 2 in 1,000, and twice that in one round area. Each district also has a small risk of its own."""
    for district in range(SIDE**2):
        north, east = divmod(district, SIDE)
        people = round(math.exp(normal(10, 0.8)))
        risk = 0.002 * math.exp(normal(0, 0.15)) * (2 if (east - 13) ** 2 + (north - 6) ** 2 < 20 else 1)
        yield dict(district=f"d{district}", east=east, north=north, people=people, cases=poisson(risk * people))


def borders() -> Iterator[Row]:
    for district in range(SIDE**2):
        if district % SIDE < SIDE - 1:
            yield {"from": f"d{district}", "to": f"d{district + 1}"}
        if district + SIDE < SIDE**2:
            yield {"from": f"d{district}", "to": f"d{district + SIDE}"}


def pixels() -> Iterator[Row]:
    """A bright disc on a dark ground, in 30 rows of 40 pixels."""
    for row in range(30):
        for column in range(40):
            yield dict(grey=normal(0.7 if (row - 14) ** 2 + (column - 24) ** 2 < 80 else 0.3, 0.15))


def new_stores() -> Iterator[Row]:
    """A week to predict for a fitted store, for a new one with four weeks of sales, and for a new one with none."""
    coming = dict(week=11, sales="", price=4.5, adverts=2)
    yield {"store": "s0", **coming}
    for row in list(stores(92, 1))[:4]:
        yield {name: row[name] for name in ["store", *coming]}
    yield {"store": "s92", **coming}
    yield {"store": "s93", **coming}


def write(name: str, table: Iterable[Row]) -> list[Row]:
    rows = [{key: round(cell, 2) if isinstance(cell, float) else cell for key, cell in row.items()} for row in table]
    with open(f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return rows


def main() -> None:
    tables = stores, visits, accidents, firms, recoveries, seeds, river, districts, borders, pixels, new_stores, diaries
    for number, table in enumerate(tables):
        random.seed(number)
        write(table.__name__, table())
    random.seed(len(tables))
    wide = write("deaths", deaths())
    long = (dict(town=row["town"], cause=cause, count=row[cause]) for row in wide for cause in list(row)[1:])
    write("deaths_long", long)


if __name__ == "__main__":
    main()
