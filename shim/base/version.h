#pragma once

#define GPUSHIM_VERSION "0.3.0"
