/* A load generator light enough not to be what is measured: one thread, loopback only, and bodies
 * pieced together from values that are formatted once. It prints its figures as JSON. */
#include <arpa/inet.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANSWER_BYTES 65536

static struct {
    int port, connections, rows, assets;
    gint64 requests, first;
    double seconds, rate;
    char *path, *format, *values;
} given = {.connections = 4, .rows = 1000, .assets = 10000, .requests = G_MAXINT32, .seconds = 600};

enum format {
    GET,
    LINES,
    TIMED_LINES,
    CSV,
    JSON
};
static const char *const format_names[] = {"get", "lines", "timed-lines", "csv", "json", NULL};

struct load {
    enum format format;
    char *header;     /* of a CSV */
    GPtrArray *tails; /* the values of each sample row, in the format */
    gint64 epoch_s;
    GString *body;
    GArray *latencies_us;
    gint64 sent, refused;
};

struct connection {
    GString *request;
    size_t written, heard;
    gint64 due_us; /* 0 while idle */
    char answer[ANSWER_BYTES];
};

static void quit(const char *why)
{
    fprintf(stderr, "load: %s\n", why);
    exit(EXIT_FAILURE);
}

/* The file is a CSV of sensors alone, with a header. */
static void read_values(struct load *load)
{
    g_autofree char *text = NULL;
    if (!given.values || !g_file_get_contents(given.values, &text, NULL, NULL))
        quit("--values must name a CSV");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_auto(GStrv) names = g_strsplit(lines[0], ",", -1);
    load->header = g_strdup_printf("asset,cycle,%s\n", lines[0]);
    for (size_t row = 1; lines[row]; row++) {
        g_auto(GStrv) cells = g_strsplit(lines[row], ",", -1);
        GString *tail = g_string_new(NULL);
        for (size_t i = 0; names[i] && cells[i]; i++) {
            if (load->format == CSV)
                g_string_append_printf(tail, ",%s", cells[i]);
            else
                g_string_append_printf(tail, load->format == JSON ? ",\"%s\":%s" : ",%s=%s",
                                       names[i], cells[i]);
        }
        g_ptr_array_add(load->tails, tail);
    }
}

static void append_number(GString *text, const char *before, gint64 number)
{
    char digits[24];
    char *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(g_string_append(text, before), at, digits + sizeof digits - at);
}

/* Readings go round the assets, a cycle each time, and each asset walks through the sample rows. */
static void append_reading(struct load *load, gint64 index)
{
    static const char *const marks[][3] = {[LINES] = {"f,asset=a", " cycle=", "\n"},
                                           [CSV] = {"a", ",", "\n"},
                                           [JSON] = {"{\"asset\":\"a", "\",\"cycle\":", "}\n"}};
    const gint64 asset = index % given.assets;
    const gint64 cycle = index / given.assets + 1;
    const GString *tail = load->tails->pdata[(asset * 131 + cycle) % load->tails->len];
    GString *body = load->body;
    if (load->format == TIMED_LINES) {
        append_number(body, marks[LINES][0], asset);
        g_string_append_len(g_string_append_c(body, ' '), tail->str + 1, (gssize)tail->len - 1);
        append_number(body, " ", load->epoch_s + cycle);
        g_string_append(body, "000000000\n");
        return;
    }
    append_number(body, marks[load->format][0], asset);
    append_number(body, marks[load->format][1], cycle);
    g_string_append(g_string_append_len(body, tail->str, (gssize)tail->len),
                    marks[load->format][2]);
}

static void compose(struct load *load, GString *request)
{
    const gint64 number = load->sent++;
    if (load->format == GET) {
        g_string_assign(request, "GET ");
        append_number(request, "/v1/fleets/f/assets/a", number * 7919 % given.assets);
        g_string_append(request, "/rul HTTP/1.1\r\nHost: localhost\r\n\r\n");
        return;
    }
    g_string_assign(load->body, load->format == CSV ? load->header : "");
    for (int row = 0; row < given.rows; row++)
        append_reading(load, given.first + number * given.rows + row);
    g_string_printf(request, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n",
                    given.path, load->body->len);
    g_string_append_len(request, load->body->str, (gssize)load->body->len);
}

/* Returns whether the answer is complete. */
static gboolean hear(struct load *load, struct connection *connection, int socket)
{
    const ssize_t size =
        read(socket, connection->answer + connection->heard, ANSWER_BYTES - 1 - connection->heard);
    if (size <= 0)
        quit("the server closed a connection");
    connection->heard += (size_t)size;
    connection->answer[connection->heard] = '\0';
    const char *end = strstr(connection->answer, "\r\n\r\n");
    const char *length = strstr(connection->answer, "Content-Length: ");
    if (!end ||
        strlen(end + 4) < (length ? strtoul(length + strlen("Content-Length: "), NULL, 10) : 0))
        return FALSE;
    load->refused += connection->answer[strlen("HTTP/1.1 ")] != '2';
    const gint64 latency_us = g_get_monotonic_time() - connection->due_us;
    g_array_append_val(load->latencies_us, latency_us);
    connection->due_us = 0;
    return TRUE;
}

static int open_socket(void)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)given.port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        quit("nothing listens on that port");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void say(struct connection *connection, struct pollfd *watch)
{
    const GString *request = connection->request;
    const ssize_t size = send(watch->fd, request->str + connection->written,
                              request->len - connection->written, MSG_DONTWAIT | MSG_NOSIGNAL);
    connection->written += (size_t)MAX(size, 0);
    watch->events = connection->written < request->len ? POLLOUT : POLLIN;
}

/* At a fixed rate, latency counts from when a request was due, so a stall cannot hide by holding
 * requests back. */
static void run(struct load *load, struct connection *connections, struct pollfd *watches,
                int count)
{
    const gint64 start_us = g_get_monotonic_time();
    for (int busy = 0;;) {
        const gint64 now_us = g_get_monotonic_time();
        const gboolean more =
            load->sent < given.requests && (double)(now_us - start_us) < given.seconds * 1e6;
        if (!more && !busy)
            return;
        gint64 wait_us = 1000000;
        for (int i = 0; more && i < count && load->sent < given.requests; i++) {
            const gint64 due_us =
                given.rate ? start_us + (gint64)((double)load->sent * 1e6 / given.rate) : now_us;
            if (connections[i].due_us)
                continue;
            if (due_us > now_us) {
                wait_us = due_us - now_us;
                break;
            }
            compose(load, connections[i].request);
            connections[i].written = connections[i].heard = 0;
            connections[i].due_us = due_us;
            say(&connections[i], &watches[i]);
            busy++;
        }
        if ((double)(now_us - start_us) > (given.seconds + 120) * 1e6)
            quit("the server stopped answering");
        ppoll(watches, (nfds_t)count,
              &(struct timespec){wait_us / 1000000, wait_us % 1000000 * 1000}, NULL);
        for (int i = 0; i < count; i++) {
            if (watches[i].revents & POLLOUT)
                say(&connections[i], &watches[i]);
            else if (watches[i].revents)
                busy -= hear(load, &connections[i], watches[i].fd);
        }
    }
}

static int compare_latencies(const void *a, const void *b)
{
    return (*(const gint64 *)a > *(const gint64 *)b) - (*(const gint64 *)a < *(const gint64 *)b);
}

static double percentile_ms(const GArray *sorted, double share)
{
    return (double)g_array_index(sorted, gint64, (guint)(share * (sorted->len - 1))) / 1000;
}

static enum format read_arguments(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        {"port", 0, 0, G_OPTION_ARG_INT, &given.port, "On 127.0.0.1", "N"},
        {"path", 0, 0, G_OPTION_ARG_STRING, &given.path, "To post to", "PATH"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &given.format, "get, lines, timed-lines, csv or json",
         "NAME"},
        {"values", 0, 0, G_OPTION_ARG_FILENAME, &given.values, "Sample rows", "FILE"},
        {"connections", 0, 0, G_OPTION_ARG_INT, &given.connections, "(4)", "N"},
        {"rows", 0, 0, G_OPTION_ARG_INT, &given.rows, "In a request (1000)", "N"},
        {"assets", 0, 0, G_OPTION_ARG_INT, &given.assets, "(10000)", "N"},
        {"first", 0, 0, G_OPTION_ARG_INT64, &given.first, "Readings sent by earlier runs", "N"},
        {"requests", 0, 0, G_OPTION_ARG_INT64, &given.requests, "Stop after this many", "N"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &given.seconds, "Or after this long (600)", "S"},
        {"rate", 0, 0, G_OPTION_ARG_DOUBLE, &given.rate, "Requests a second (as fast as it goes)",
         "R"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_add_main_entries(options, entries, NULL);
    const gboolean parsed = g_option_context_parse(options, &argc, &argv, NULL);
    for (size_t i = 0; parsed && format_names[i]; i++)
        if (g_strcmp0(given.format, format_names[i]) == 0)
            return (enum format)i;
    quit("see --help");
    return GET;
}

int main(int argc, char **argv)
{
    struct load load = {.format = read_arguments(argc, argv),
                        .tails = g_ptr_array_new(),
                        .epoch_s = g_get_real_time() / G_USEC_PER_SEC - 7200,
                        .body = g_string_new(NULL),
                        .latencies_us = g_array_new(FALSE, FALSE, sizeof(gint64))};
    if (load.format != GET)
        read_values(&load);
    const int count = given.connections;
    struct connection *connections = g_new0(struct connection, count);
    struct pollfd *watches = g_new0(struct pollfd, count);
    for (int i = 0; i < count; i++) {
        connections[i].request = g_string_new(NULL);
        watches[i].fd = open_socket();
    }
    const gint64 start_us = g_get_monotonic_time();
    const clock_t start_cpu = clock();
    run(&load, connections, watches, count);
    const double seconds = (double)(g_get_monotonic_time() - start_us) / 1e6;
    g_array_sort(load.latencies_us, compare_latencies);
    printf("{\"requests\":%" G_GINT64_FORMAT ",\"refused\":%" G_GINT64_FORMAT
           ",\"seconds\":%.3f,\"ownCores\":%.3f,\"median\":%.3f,\"p99\":%.3f,\"longest\":%.3f}\n",
           load.sent, load.refused, seconds,
           (double)(clock() - start_cpu) / CLOCKS_PER_SEC / seconds,
           percentile_ms(load.latencies_us, 0.5), percentile_ms(load.latencies_us, 0.99),
           percentile_ms(load.latencies_us, 1));
    return EXIT_SUCCESS;
}
