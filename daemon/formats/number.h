/* Decimal numbers in and out, fast, and the same whatever the format around them. */
#pragma once

#include <stddef.h>

/* Reads a decimal such as -12.5e3 from the start of `text`, with `mark` as its decimal mark, and
 * returns where it ends; NULL if there is none. The value is exact up to 15 digits, and always
 * narrows to the float that strtod's would, so that JSON and text agree to the bit. */
const char *number_scan(const char *text, char mark, double *value);

#define NUMBER_TEXT_SIZE 24

/* Writes the shortest decimal that reads back as the finite `value`, and returns its length. */
size_t number_to_text(float value, char text[NUMBER_TEXT_SIZE]);
