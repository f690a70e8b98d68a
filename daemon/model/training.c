#include "daemon/model/training.h"

#include "core/rul/baseline.h"
#include "daemon/error.h"
#include "daemon/model/predictor_file.h"
#include "daemon/model/survey.h"

#define NO_MEMORY "there is not enough memory to train; use longer steps or fewer lives"

typedef struct course course_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(course_auto, course_clear)

static gboolean check_options(const struct training_options *options, GError **error)
{
    if (!(options->cap == 0 || options->cap >= 1))
        return fail(error, RULD_ERROR_INVALID, "the cap must be at least one step");
    if (options->epochs > TRAINING_MOST_EPOCHS || options->members > MOST_MEMBERS ||
        options->regimes > MOST_REGIMES)
        return fail(error, RULD_ERROR_INVALID, "the most is %d epochs, %d members and %d regimes",
                    TRAINING_MOST_EPOCHS, MOST_MEMBERS, MOST_REGIMES);
    if (options->paper && options->members > 1)
        return fail(error, RULD_ERROR_INVALID, "the paper preset is one network, not an ensemble");
    if (options->paper && isinf(options->cap))
        return fail(error, RULD_ERROR_INVALID, "the paper preset needs a cap");
    return TRUE;
}

static struct course_plan plan_of(const struct training_options *options)
{
    struct course_plan plan = {.recipe = options->paper ? recipe_paper : recipe_default,
                               .cap = (float)options->cap,
                               .seed = options->seed};
    struct recipe *recipe = &plan.recipe;
    if (options->epochs)
        recipe->epochs = options->epochs;
    if (options->members)
        recipe->members = options->members;
    if (!options->paper) {
        plan.regimes = options->regimes;
        plan.prior = options->prior;
        return plan;
    }
    if (options->regimes)
        recipe->shape.experts = options->regimes;
    for (size_t i = 0; i < recipe->shape.experts; i++)
        recipe->constraint.prior[i] =
            options->prior ? options->prior[i] : 1 / (float)recipe->shape.experts;
    if (options->simple_loss || options->constraint_weight > 0)
        recipe->constraint.weight = options->simple_loss ? 0 : (float)options->constraint_weight;
    recipe->stop_on_constraint = options->stop_on_constraint;
    return plan;
}

/* Members go round between two queues: a worker runs one epoch of one, and hands it back. */
struct lesson {
    struct learner *learner; /* NULL tells a worker to end */
    size_t epoch;
    struct losses losses;
    gboolean sound;
};

struct workers {
    GAsyncQueue *waiting, *done;
};

static void *work(void *context)
{
    const struct workers *workers = context;
    for (struct lesson *lesson; (lesson = g_async_queue_pop(workers->waiting))->learner;) {
        lesson->sound = learner_epoch(lesson->learner, &lesson->losses);
        g_async_queue_push(workers->done, lesson);
    }
    return NULL;
}

static gboolean supervise(const struct course *course, const struct workers *workers,
                          const struct training_options *options, GError **error)
{
    const size_t members = course->predictor.members, epochs = course->plan.recipe.epochs;
    const gint64 start = g_get_monotonic_time();
    g_autofree struct losses *sums = g_new0(struct losses, epochs);
    g_autofree size_t *finished = g_new0(size_t, epochs);
    for (size_t done = 1; done <= members * epochs; done++) {
        struct lesson *lesson = g_async_queue_pop(workers->done);
        const size_t epoch = lesson->epoch++;
        if (!lesson->sound)
            return fail(error, RULD_ERROR_FAILED,
                        "training diverged in epoch %zu: its loss is no longer a number; try "
                        "another seed, or a smaller constraint weight if one was given",
                        epoch + 1);
        sums[epoch].training += lesson->losses.training / (double)members;
        sums[epoch].validation += lesson->losses.validation / (double)members;
        if (lesson->epoch < epochs)
            g_async_queue_push(workers->waiting, lesson);
        if (++finished[epoch] < members || !options->progress)
            continue;
        const double seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
        const struct training_progress progress = {
            epoch + 1, epochs, sums[epoch].training, sums[epoch].validation,
            seconds * (double)(members * epochs - done) / (double)done};
        if (!options->progress(&progress, options->context))
            return fail(error, RULD_ERROR_CONFLICT, "training was cancelled");
    }
    return TRUE;
}

static gboolean run_epochs(const struct course *course, const struct training_options *options,
                           GError **error)
{
    const size_t members = course->predictor.members, count = CLAMP(options->threads, 1, members);
    struct workers workers = {g_async_queue_new(), g_async_queue_new()};
    struct lesson lessons[MOST_MEMBERS], end = {0};
    for (size_t i = 0; i < members; i++) {
        lessons[i] = (struct lesson){.learner = course->learners[i]};
        g_async_queue_push(workers.waiting, &lessons[i]);
    }
    GThread *threads[MOST_MEMBERS];
    for (size_t i = 0; i < count; i++)
        threads[i] = g_thread_new("ruld-train", work, &workers);
    const gboolean trained = supervise(course, &workers, options, error);
    for (size_t i = 0; i < count; i++)
        g_async_queue_push_front(workers.waiting, &end);
    for (size_t i = 0; i < count; i++)
        g_thread_join(threads[i]);
    g_async_queue_unref(workers.waiting);
    g_async_queue_unref(workers.done);
    return trained;
}

static json_t *provenance_of(const struct course *course, const struct training_options *options)
{
    json_int_t steps = 0;
    for (size_t i = 0; i < course->life_count; i++)
        steps += (json_int_t)course->lives[i].steps;
    json_t *provenance = json_pack(
        "{sI sI sI sI si si si sb}", "lives", (json_int_t)course->life_count, "failures",
        (json_int_t)course->failures, "steps", steps, "seed", (json_int_t)options->seed, "members",
        (int)course->predictor.members, "epochs", (int)course->plan.recipe.epochs, "kept_epoch",
        (int)learner_kept_epoch(course->learners[0]), "cap_chosen", options->cap == 0);
    json_object_update_new(provenance, json_deep_copy(options->provenance));
    return provenance;
}

static json_t *scores_of(const struct course *course, const struct schema *schema)
{
    const struct validation *validation = &course->validation;
    const double unit = schema_units_per_step(schema);
    return json_pack("{sI so so so}", "failures", (json_int_t)validation->failures, "rmse",
                     json_measure(validation->rmse * unit), "coverage",
                     json_measure(validation->coverage), "width",
                     json_measure(validation->width * unit));
}

/* What users should know about the intervals, or null. */
static json_t *interval_note(const struct course *course)
{
    const size_t held_out = course->validation.failures;
    if (!course->predictor.calibrated)
        return json_sprintf("it gives no intervals or failure probabilities: calibrating them "
                            "takes %d failures, %d of them held out, and it has %zu and %zu",
                            LEAST_FAILURES_FOR_INTERVALS, LEAST_HELD_OUT_FAILURES, course->failures,
                            held_out);
    if (held_out < CALIBRATION_ENOUGH_FAILURES)
        return json_sprintf("its intervals are widened, because only %zu failures calibrate them",
                            held_out);
    return json_null();
}

static GBytes *write_model(const struct course *course, const struct schema *schema,
                           const struct training_options *options)
{
    g_autoptr(safetensors_auto) file = safetensors_new();
    json_t *document = safetensors_document(file);
    json_object_update_new(
        document,
        json_pack("{ss ss so so so so}", "kind", "rul", "preset",
                  options->paper ? "paper" : "default", "provenance",
                  provenance_of(course, options), "scores", scores_of(course, schema), "note",
                  interval_note(course), "fingerprints",
                  survey_fingerprints(course->lives, course->life_count, schema->rules.sensors)));
    struct baseline baseline;
    if (baseline_fit(course->lives, course->life_count, &baseline))
        json_object_set_new(document, "baseline",
                            json_pack("{sf sf}", "shape", baseline.shape, "scale", baseline.scale));
    survey_describe(course, schema, document);
    predictor_write(&course->predictor, file);
    return safetensors_to_bytes(file);
}

GBytes *model_train(const struct schema *schema, const struct life *lives, size_t count,
                    const struct training_options *options, GError **error)
{
    if (!check_options(options, error))
        return NULL;
    if (course_failures(lives, count) == 0)
        return fail_null(error, RULD_ERROR_INVALID,
                         "none of the %zu lives ended in a failure, so nothing shows how long one "
                         "lasts; training needs readings that lead up to one \"failure\" event, "
                         "and to %d for intervals",
                         count, LEAST_FAILURES_FOR_INTERVALS);
    const struct course_plan plan = plan_of(options);
    g_auto(course_auto) course = {0};
    if (!course_begin(&course, &plan, lives, count, schema->rules.sensors))
        return fail_null(error, RULD_ERROR_FAILED, NO_MEMORY);
    if (course.predictor.regimes.count < plan.regimes)
        return fail_null(error, RULD_ERROR_INVALID,
                         "the readings fall into at most %zu regimes, not %zu",
                         course.predictor.regimes.count, plan.regimes);
    if (!run_epochs(&course, options, error))
        return NULL;
    if (!course_finish(&course))
        return fail_null(error, RULD_ERROR_FAILED, NO_MEMORY);
    return write_model(&course, schema, options);
}
