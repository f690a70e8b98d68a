/* Which ruld this is. */
#pragma once

#define RULD_VERSION "0.1.0"

/* With the libraries in use, a line for each. */
void version_print(void);
