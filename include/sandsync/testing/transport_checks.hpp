#pragma once

#include "sandsync/testing/conformance.hpp"
