#pragma once
#include <cstdlib>
#include <cstdio>
#define KNOB(name, value) ([] { static const double v = std::getenv(#name) ? std::atof(std::getenv(#name)) : (value); return v; }())
struct WorkCounter { double total = 0; ~WorkCounter() { if (std::getenv("SHOWWORK")) printf("WORK %.0f\n", total); } };
inline WorkCounter work_counter;
#define WORK(x) (work_counter.total += (x))
