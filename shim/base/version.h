#pragma once

#define GPUSHIM_VERSION "0.1.0"
