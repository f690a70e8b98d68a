#include "core/rul/recipe.h"

const struct recipe recipe_default = {
    .shape = {.experts = 1, .expert_widths = {32}, .hidden = 16, .head_width = 16},
    .members = 6,
    .folds = 5,
    .epochs = 60,
    .least_updates = 25,
    .most_updates = 100,
    .lanes = 32,
    .window = 32,
    .rate = 8e-3F,
    .decay = 0.1F,
    .reach = 1.25F,
    .hardships = {.late_start = 0.3F,
                  .unknown_age = 0.12F,
                  .dead_sensor = 0.12F,
                  .dropouts = 0.1F,
                  .blackout = 0.04F,
                  .gap = 0.06F,
                  .noise = 0.3F},
};

const struct recipe recipe_paper = {
    .plain = true,
    .shape = {.experts = 6, .expert_widths = {100, 50, 50}, .hidden = 60, .head_width = 30},
    .members = 1,
    .folds = 4,
    .epochs = 200,
    .least_updates = 10,
    .most_updates = 200,
    .lanes = 5,
    .window = 512,
    .whole_lives = true,
    .rate = 2e-3F,
    .constraint = {.weight = 1, .temperature = 0.001F},
    .stop_early = true,
};
