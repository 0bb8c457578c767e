// The kinds of core that run kernels.
#pragma once

enum class ProgrammableCoreType { TENSIX };
