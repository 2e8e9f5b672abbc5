/* A small transformer encoder, which tells memspy its layers, its phases and what its blocks are
 * for. It also runs without the library.
 *
 * Its weights are the obvious memory, but the report shows what really sets the peak: the
 * attention scores, which grow with the square of the sequence and live only for a moment. */
#include <err.h>
#include <math.h>
#include <memspy.h>
#include <stdio.h>
#include <stdlib.h>

enum { VOCABULARY = 8192, WIDTH = 64, HIDDEN = 4 * WIDTH, HEADS = 4, HEAD_WIDTH = WIDTH / HEADS };
enum { LAYERS = 2, TOKENS = 768, STEPS = 4 };

struct layer {
  float *qkv, *up, *down;
};

struct model {
  float *embedding;
  struct layer layers[LAYERS];
};

static uint32_t next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 32;
}

static float *zeros(size_t rows, size_t columns) {
  float *matrix = calloc(rows * columns, sizeof *matrix);
  if (!matrix) err(1, "calloc");
  return matrix;
}

static float *random_matrix(size_t rows, size_t columns) {
  float *matrix = zeros(rows, columns);
  memspy_block_role(matrix, MEMSPY_WEIGHTS);
  for (size_t i = 0; i < rows * columns; i++) matrix[i] = (next_random() * 0x1p-32F - 0.5F) / 4;
  return matrix;
}

static struct model load(void) {
  MEMSPY_SCOPE("weights");
  struct model model = {.embedding = random_matrix(VOCABULARY, WIDTH)};
  for (int i = 0; i < LAYERS; i++) {
    model.layers[i].qkv = random_matrix(WIDTH, 3 * WIDTH);
    model.layers[i].up = random_matrix(WIDTH, HIDDEN);
    model.layers[i].down = random_matrix(HIDDEN, WIDTH);
  }
  return model;
}

static void unload(struct model *model) {
  free(model->embedding);
  for (int i = 0; i < LAYERS; i++) {
    free(model->layers[i].qkv);
    free(model->layers[i].up);
    free(model->layers[i].down);
  }
}

static void add_scaled(float *restrict sum, const float *restrict row, float scale, int length) {
  for (int i = 0; i < length; i++) sum[i] += scale * row[i];
}

/* out += in * weights, with a row of `in` and of `out` for each token. */
static void add_product(float *out, const float *in, const float *weights, int inner, int columns) {
  for (int token = 0; token < TOKENS; token++) {
    for (int k = 0; k < inner; k++) {
      add_scaled(out + token * columns, weights + k * columns, in[token * inner + k], columns);
    }
  }
}

static float *embed(const float *embedding) {
  MEMSPY_SCOPE_AS("embed", MEMSPY_LAYER);
  float *x = zeros(TOKENS, WIDTH);
  for (int token = 0; token < TOKENS; token++) {
    add_scaled(x + token * WIDTH, embedding + next_random() % VOCABULARY * WIDTH, 8, WIDTH);
  }
  return x;
}

/* Fills `row` with the softmax of one query's match with each token's key. */
static void score_row(float *row, const float *query, const float *keys) {
  float sum = 0;
  for (int token = 0; token < TOKENS; token++) {
    float dot = 0;
    for (int i = 0; i < HEAD_WIDTH; i++) dot += query[i] * keys[token * 3 * WIDTH + i];
    row[token] = expf(dot / sqrtf(HEAD_WIDTH));
    sum += row[token];
  }
  for (int token = 0; token < TOKENS; token++) row[token] /= sum;
}

static float *score(const float *qkv) {
  MEMSPY_SCOPE_AS("scores", MEMSPY_OPERATOR);
  float *scores = zeros(TOKENS * HEADS, TOKENS);
  memspy_block_role(scores, MEMSPY_TEMPORARIES);
  for (int row = 0; row < TOKENS * HEADS; row++) {
    const float *head = qkv + row % HEADS * HEAD_WIDTH;
    score_row(scores + row * TOKENS, head + row / HEADS * 3 * WIDTH, head + WIDTH);
  }
  return scores;
}

static void attend(float *x, const struct layer *layer) {
  MEMSPY_SCOPE_AS("attention", MEMSPY_LAYER);
  float *qkv = zeros(TOKENS, 3 * WIDTH);
  add_product(qkv, x, layer->qkv, WIDTH, 3 * WIDTH);
  float *scores = score(qkv);
  for (int row = 0; row < TOKENS * HEADS; row++) {
    const float *values = qkv + 2 * WIDTH + row % HEADS * HEAD_WIDTH;
    for (int token = 0; token < TOKENS; token++) {
      add_scaled(x + row * HEAD_WIDTH, values + token * 3 * WIDTH, scores[row * TOKENS + token],
                 HEAD_WIDTH);
    }
  }
  free(scores);
  free(qkv);
}

static void feed_forward(float *x, const struct layer *layer) {
  MEMSPY_SCOPE_AS("mlp", MEMSPY_LAYER);
  float *hidden = zeros(TOKENS, HIDDEN);
  add_product(hidden, x, layer->up, WIDTH, HIDDEN);
  for (int i = 0; i < TOKENS * HIDDEN; i++) hidden[i] = fmaxf(hidden[i], 0);
  add_product(x, hidden, layer->down, HIDDEN, WIDTH);
  free(hidden);
}

/* Encodes one random sequence, and returns the output's mean square. */
static double forward(const struct model *model) {
  MEMSPY_SCOPE("forward");
  float *x = embed(model->embedding);
  for (int i = 0; i < LAYERS; i++) {
    attend(x, &model->layers[i]);
    feed_forward(x, &model->layers[i]);
  }
  double squares = 0;
  for (int i = 0; i < TOKENS * WIDTH; i++) squares += x[i] * x[i];
  free(x);
  return squares / (TOKENS * WIDTH);
}

int main(void) {
  struct model model = load();
  double total = 0;
  for (int step = 0; step < STEPS; step++) {
    memspy_phase_begin(MEMSPY_FORWARD);
    total += forward(&model);
    memspy_phase_end(MEMSPY_FORWARD);
    memspy_step();
  }
  printf("encoded %d tokens, mean square %.4f\n", STEPS * TOKENS, total / STEPS);
  unload(&model);
  return 0;
}
