#include "daemon/formats/number.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_POWERS 22 /* a double holds every power of ten up to this one */
#define EXACT_DIGITS 19 /* and a uint64_t every number of this many digits */

static const double powers[EXACT_POWERS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

static inline double scale(double number, int exponent)
{
    return exponent < 0 ? number / powers[-exponent] : number * powers[exponent];
}

static inline const char *scan_digits(const char *at, uint64_t *number)
{
    uint64_t sum = *number;
    for (; (unsigned)(*at - '0') < 10; at++)
        sum = sum * 10 + (unsigned)(*at - '0');
    *number = sum;
    return at;
}

/* Whether an error of a few units in the double's last place could change the nearest float. */
static inline gboolean near_float_tie(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int64_t dropped = (int64_t)(bits & ((1 << 29) - 1));
    return llabs(dropped - (1 << 28)) <= 4;
}

static double convert_slowly(const char *text, const char *end)
{
    g_autofree char *copy = g_strndup(text, (gsize)(end - text));
    return g_ascii_strtod(g_strdelimit(copy, ",", '.'), NULL);
}

const char *number_scan(const char *text, char mark, double *value)
{
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t mantissa = 0;
    const char *at = scan_digits(start, &mantissa);
    ptrdiff_t digits = at - start;
    ptrdiff_t exponent = 0;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &mantissa);
        exponent = fraction - at;
        digits -= exponent;
    }
    if (digits == 0)
        return NULL;
    if ((*at | 0x20) == 'e') {
        const char *first = at + 1 + (at[1] == '-' || at[1] == '+');
        uint64_t power = 0;
        const char *end = scan_digits(first, &power);
        if (end > first) {
            const ptrdiff_t size = end - first > 4 ? 10000 : (ptrdiff_t)power;
            exponent += at[1] == '-' ? -size : size;
            at = end;
        }
    }
    if (digits <= EXACT_DIGITS && exponent >= -EXACT_POWERS && exponent <= EXACT_POWERS) {
        const double size = scale((double)mantissa, (int)exponent);
        if (mantissa <= UINT64_C(1) << 53 || !near_float_tie(size)) {
            *value = *text == '-' ? -size : size;
            return at;
        }
    }
    *value = convert_slowly(text, at);
    return at;
}

/* Writes mantissa * 10^exponent without an exponent. */
static size_t write_plain(uint64_t mantissa, int exponent, char *text)
{
    for (; exponent < 0 && mantissa % 10 == 0; exponent++)
        mantissa /= 10;
    char reversed[NUMBER_TEXT_SIZE];
    size_t length = 0;
    for (; exponent > 0; exponent--)
        reversed[length++] = '0';
    for (; mantissa || exponent <= 0; mantissa /= 10) {
        reversed[length++] = (char)('0' + mantissa % 10);
        if (++exponent == 0)
            reversed[length++] = '.';
    }
    for (size_t i = 0; i < length; i++)
        text[i] = reversed[length - 1 - i];
    text[length] = '\0';
    return length;
}

size_t number_to_text(float value, char text[NUMBER_TEXT_SIZE])
{
    const float size = fabsf(value);
    if (size < 1e-5F || size >= 1e12F) {
        for (int digits = 1;; digits++) {
            const int length = g_snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits, value);
            if ((float)g_ascii_strtod(text, NULL) == value)
                return (size_t)length;
        }
    }
    int magnitude = -5;
    while (size >= scale(1, magnitude + 1))
        magnitude++;
    const size_t sign = value < 0;
    text[0] = '-';
    /* Any decimal of up to six digits comes back from a float, and nine tell all floats apart. */
    for (int exponent = magnitude - 5;; exponent--) {
        const uint64_t mantissa = (uint64_t)(scale(size, -exponent) + 0.5);
        if ((float)scale((double)mantissa, exponent) == size)
            return sign + write_plain(mantissa, exponent, text + sign);
    }
}
