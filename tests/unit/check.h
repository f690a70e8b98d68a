/* cmocka, for tests that also include daemon/error.h, whose `fail` has the same name as one of its.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail
