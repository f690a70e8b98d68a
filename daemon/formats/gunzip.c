#include "daemon/formats/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "daemon/error.h"

#define PIECE_BYTES 65536
#define GZIP_WINDOW (MAX_WBITS + 16)

GString *gunzip(const char *bytes, size_t size, size_t limit, GError **error)
{
    z_stream stream = {.next_in = (const Bytef *)bytes, .avail_in = (uInt)MIN(size, G_MAXUINT)};
    g_autoptr(GString) text = g_string_new(NULL);
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (status == Z_OK && text->len <= limit) {
        const size_t had = text->len;
        const size_t room = MIN(PIECE_BYTES, limit + 1 - had);
        g_string_set_size(text, had + room);
        stream.next_out = (Bytef *)text->str + had;
        stream.avail_out = (uInt)room;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_truncate(text, had + room - stream.avail_out);
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (text->len > limit)
        return fail_null(error, RULD_ERROR_TOO_LARGE,
                         "the body unpacks to more than %zu MiB; send it in parts", limit >> 20);
    if (status != Z_STREAM_END)
        return fail_null(error, RULD_ERROR_INVALID, "the body is not gzip, or is cut short");
    return g_steal_pointer(&text);
}
