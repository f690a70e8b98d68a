/* Times the model on one core by the process's CPU clock, for model_peers.py. Prints JSON.
 *
 *   model_speed sgemm
 *   model_speed step MODEL FILE LIVES STEPS
 *   model_speed epoch MODEL FILE [LESSON]
 *
 * An epoch is the first of one member, with MODEL's preset and cap, and without validation. LESSON
 * receives its first weights and its batches, so that a peer can do the same work. */
#include <cblas.h>
#include <stdio.h>
#include <time.h>

#include "core/rul/course.h"
#include "daemon/blas.h"
#include "daemon/cli/dataset.h"
#include "daemon/error.h"
#include "daemon/model/parts.h"
#include "daemon/model/predictor_file.h"

#define TRIAL_SECONDS 0.05
#define SEED 1

typedef struct course course_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(course_auto, course_clear)

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The mean over a trial, after one run to warm up. A virtual machine's CPU clock is too coarse for
 * the shortest single run to mean anything. */
static double trial_seconds(void (*run)(const void *), const void *work)
{
    run(work);
    const double start = cpu_seconds();
    for (size_t runs = 1;; runs++) {
        run(work);
        const double spent = cpu_seconds() - start;
        if (spent >= TRIAL_SECONDS)
            return spent / (double)runs;
    }
}

struct product {
    size_t size;
    float *matrices; /* [3, size, size] */
};

static void multiply(const void *work)
{
    const struct product *product = work;
    const int size = (int)product->size;
    const size_t cells = product->size * product->size;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, product->matrices,
                size, product->matrices + cells, size, 1, product->matrices + 2 * cells, size);
}

/* Small and large products have different kernels; the limit is the faster. */
static void time_sgemm(void)
{
    double flops = 0;
    for (size_t size = 96; size <= 768; size *= 2) {
        float *matrices = g_aligned_alloc(3 * size * size, sizeof(float), 64);
        random_fill(&(struct random){SEED}, matrices, 3 * size * size, 1);
        const double seconds = trial_seconds(multiply, &(struct product){size, matrices});
        flops = fmax(flops, 2 * pow((double)size, 3) / seconds);
        g_aligned_free(matrices);
    }
    printf("{\"flops\": %g, \"kernel\": \"%s\"}\n", flops, openblas_get_corename());
}

struct stepping {
    struct model_workspace *workspace;
    const struct model_step *steps; /* [count, lives] */
    size_t count, lives;
};

static void advance(const void *work)
{
    const struct stepping *stepping = work;
    for (size_t t = 0; t < stepping->count; t++)
        model_advance(stepping->workspace, stepping->steps + t * stepping->lives, stepping->lives);
}

/* Advances the first `lives` together through their first `count` steps. */
static gboolean time_steps(const struct model *model, const struct dataset *dataset, size_t lives,
                           size_t count, GError **error)
{
    const size_t floats = model_state_floats(model), sensors = dataset->schema->rules.sensors;
    g_autofree float *states = g_new0(float, (lives + 1) * floats);
    g_autofree struct prediction *predictions = g_new(struct prediction, lives);
    g_autofree struct model_step *steps = g_new(struct model_step, count * lives);
    for (size_t i = 0; i < lives; i++) {
        if (i >= dataset->count || dataset->lives[i].steps < count)
            return fail(error, RULD_ERROR_INVALID,
                        "the file must begin with %zu lives of %zu steps", lives, count);
        const struct life *life = &dataset->lives[i];
        float *state = states + (i + 1) * floats;
        for (size_t t = 0; t < count; t++)
            steps[t * lives + i] = (struct model_step){.values = life->values + t * sensors,
                                                       .age = life->age[t],
                                                       .elapsed = life->elapsed[t],
                                                       .before = t ? state : states,
                                                       .after = state,
                                                       .prediction = &predictions[i]};
    }
    const struct stepping stepping = {model_workspace_new(model), steps, count, lives};
    printf("{\"seconds\": %g}\n", trial_seconds(advance, &stepping));
    model_workspace_free(stepping.workspace);
    return TRUE;
}

static void add_batch(struct safetensors *file, size_t index, const struct feed *feed,
                      size_t inputs)
{
    const size_t rows = feed->window.steps * feed->window.lanes, width = inputs + 4;
    g_autofree float *table = g_new(float, rows *width);
    for (size_t row = 0; row < rows; row++) {
        const float labels[] = {feed->targets[row].rul, feed->targets[row].censored,
                                feed->weights[row], feed->window.fresh[row]};
        memcpy(table + row * width, feed->input + row * inputs, inputs * sizeof *table);
        memcpy(table + row * width + inputs, labels, sizeof labels);
    }
    g_autofree char *name = g_strdup_printf("batch%zu", index);
    safetensors_add(file, name, rows, width, table);
}

/* Draws from the seed as learner_new does. The peer's loss shows it if the two ever part. */
static gboolean write_lesson(const struct course *course, size_t training, const char *path,
                             GError **error)
{
    const struct recipe *recipe = &course->plan.recipe;
    const struct predictor member = predictor_member(&course->predictor, 0);
    struct feeder *feeder = feeder_new(&member, recipe, course->shares, training);
    if (!feeder)
        return fail(error, RULD_ERROR_FAILED, "there is not enough memory for the batches");
    struct random random = {SEED};
    network_initialise(&member.network, member.parameters, &random);
    feeder_start(feeder, &recipe->hardships, random_bits(&random));

    g_autoptr(safetensors_auto) file = safetensors_new();
    predictor_write(&member, file);
    const size_t batches = feeder_batches(feeder);
    const size_t updates = CLAMP(batches, recipe->least_updates, recipe->most_updates);
    for (size_t i = 0; i < updates; i++)
        add_batch(file, i, feeder_next(feeder), member.network.front.inputs);
    feeder_free(feeder);
    json_object_set_new(safetensors_document(file), "recipe",
                        json_pack("{si si si sf sf sf sf}", "updates", (int)updates, "epochs",
                                  (int)recipe->epochs, "lanes", (int)recipe->lanes, "rate",
                                  recipe->rate, "decay", recipe->decay, "constraint",
                                  recipe->constraint.weight, "temperature",
                                  recipe->constraint.temperature));
    g_autoptr(GBytes) bytes = safetensors_to_bytes(file);
    return g_file_set_contents(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                               error);
}

static gboolean time_epoch(const struct model *model, const struct dataset *dataset,
                           const char *lesson, GError **error)
{
    struct course_plan plan = {.recipe = model->predictor.plain ? recipe_paper : recipe_default,
                               .cap = model->predictor.cap,
                               .seed = SEED};
    for (size_t i = 0; i < plan.recipe.shape.experts; i++)
        plan.recipe.constraint.prior[i] = 1 / (float)plan.recipe.shape.experts;
    g_auto(course_auto) course = {0};
    if (!course_begin(&course, &plan, dataset->lives, dataset->count,
                      dataset->schema->rules.sensors))
        return fail(error, RULD_ERROR_FAILED, "there is not enough memory to train");
    size_t training = 0;
    for (size_t i = 0; i < dataset->count; i++)
        training += course.held_out_by[i] != 0;
    if (lesson && !write_lesson(&course, training, lesson, error))
        return FALSE;

    struct learner *learner =
        learner_new(&course.predictor, &plan.recipe, 0, course.shares, training, 0, SEED);
    struct losses losses;
    const double start = cpu_seconds();
    const gboolean trained = learner && learner_epoch(learner, &losses);
    if (trained)
        printf("{\"seconds\": %g, \"loss\": %g}\n", cpu_seconds() - start, losses.training);
    learner_free(learner);
    return trained || fail(error, RULD_ERROR_FAILED, "the epoch failed");
}

static gboolean run(int argc, char **argv, GError **error)
{
    if (argc == 2 && g_str_equal(argv[1], "sgemm")) {
        time_sgemm();
        return TRUE;
    }
    const gboolean step = argc == 6 && g_str_equal(argv[1], "step");
    if (!step && !((argc == 4 || argc == 5) && g_str_equal(argv[1], "epoch")))
        return fail(error, RULD_ERROR_INVALID,
                    "give sgemm, step MODEL FILE LIVES STEPS, or epoch MODEL FILE [LESSON]");
    g_autoptr(model_auto) model = model_load(argv[2], error);
    if (!model)
        return FALSE;
    g_autoptr(dataset_auto) dataset =
        dataset_load((char *[]){argv[3], NULL}, &(struct dataset_options){.all_failed = TRUE},
                     model_schema(model), error);
    if (!dataset)
        return FALSE;
    return step ? time_steps(model, dataset, g_ascii_strtoull(argv[4], NULL, 10),
                             g_ascii_strtoull(argv[5], NULL, 10), error)
                : time_epoch(model, dataset, argv[4], error);
}

int main(int argc, char **argv)
{
    blas_prepare(argv);
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
