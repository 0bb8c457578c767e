// Another path to the Semaphore class.
#pragma once

#include "api/semaphore.h"
