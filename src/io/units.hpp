#pragma once

#include "frame/units.hpp"
