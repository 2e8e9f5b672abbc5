/* All secrets here are made up. In each case the secret lies between « and », which the expected
 * text has *** for. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "host.h"

static struct arena arena;

static char *spelled(const char *marked, bool masked) {
  struct buffer text = {.arena = &arena};
  for (const char *open; (open = strstr(marked, "«"));) {
    const char *secret = open + strlen("«"), *close = strstr(secret, "»");
    buffer_printf(&text, "%.*s%.*s", (int)(open - marked), marked,
                  masked ? 3 : (int)(close - secret), masked ? "***" : secret);
    marked = close + strlen("»");
  }
  buffer_puts(&text, marked);
  return text.text;
}

static void check(enum secrets_text kind, const char *const *cases) {
  for (; *cases; cases++) {
    const char *expected = spelled(*cases, true);
    assert_string_equal(secrets_mask(&arena, spelled(*cases, false), kind), expected);
    assert_string_equal(secrets_mask(&arena, expected, kind), expected);
  }
}

static void values_named_like_secrets_are_masked(void **state) {
  (void)state;
  static const char *const cases[] = {
      "serve --hf-token «a1» --api_key=«b» --key «c» -password «d» --batch 4",
      "env HF_TOKEN=«a» PGPASSWORD=«b» AWS_SECRET_ACCESS_KEY=«c/d+e=» OPENAI_API_KEY_2=«f» run",
      "train db.main.password=«a» +wandb.apiKey=«b» ++clientSecret=«c» lr=1",
      "x --token «123456» --secret «-aB3» --api-keys «a,b» --APIKey «c»",
      "x --tokens «a8Fq0zLm41xY» HF_TOKEN_READ=«abc» --password-admin «b»",
      "sh -c TOKEN=«a» x --password '«a b»' --secret \"«c \\\" d»\" --key «a\\ b» next",
      "sh -c x --password '«a'\\''b c»' --token «a»; ls",
      "x --token \\\n  «a» y",
      "x {\"api_key\": \"«a b»\", \"n\": 1, \"pw\":«12», 'token':'«c»', \"keys\": 2}",
      "x \"{\\\"secret\\\": \\\"«a b»\\\", \\\"n\\\": 1}\"",
      "x {\"api_keys\": «[\"a\", \"b\"]», \"n\": 1}",
      "curl -H 'Authorization: Bearer «a.b»' -H \"X-Api-Key: «a b»\" -u bob:«pw» host",
      "curl -H Authorization: Basic «YTpi» host",
      "run(['x', '--token', '«a»', '--n', '4'])",
      "login «hf_aB3dE6gH9jK2mN5pQ8sT» «sk-proj-aB3dE6gH9jK2mN5pQ8sT»",
      "x bob:«p@w»@tcp(db:3306)/x --wandbkey «a8Fq0zLm41xY» --passcode «1234»",
      "x --password '«cut sho...»",
      NULL};
  check(SECRETS_IN_COMMAND, cases);
}

static void other_values_stay(void **state) {
  (void)state;
  static const char *const cases[] = {
      "x --max-tokens 128 --tokenizer gpt2 --max_new_tokens=1000000000000 --max-token 8 --keys a,b",
      "x --pad-token <pad> --eos_token=</s> --token-budget 4k --key-dim 64 --num-key-value-heads 8",
      "x --token-file /run/t0ken/Of.Mine --password-stdin y --monkey z --bypass 1 --keyframes 2",
      "x --use-auth-token --batch 4 --trust-token true --no-password train.py PWD=/srv TOKEN= y",
      "x tokenizer.name=gpt2 --author bob --tokenizer_path=Qwen/Qwen2.5-0.5B",
      "x --token-mixer attention",
      "pytest test_secret.py::test_key hf_llama2_7b_chat_model_v2 -v /run/secret:/x -u 1000:1000",
      "python -u train.py http://host:8000/a@b?n=1 http://[::1]:80 ssh://git@host:22/x tcp://h:1",
      "x --url http://host:$PORT -v /a:/data:ro docker://python:3.11 app:v1@sha256:ab git@host:a/b",
      NULL};
  check(SECRETS_IN_COMMAND, cases);
}

static void a_url_loses_its_password_in_any_text(void **state) {
  (void)state;
  static const char *const cases[] = {
      "postgres://bob:«pw»@db:5432/x and redis://:«p@s/s#1»@cache.example/a@b",
      "https://«0123456789abcdef0123456789»@git.example/x amqp://bob:«1234»@h",
      "GET https://h.example/m?n=1&access_token=«a»&X-Amz-Signature=«b»&m=2",
      "/cache/https:/bob:«pw»@h.example/model.bin",
      "postgres://bob:«cutsho...»",
      "postgres://bob:«123...»",
      "token:decode key=3 http://h/x",
      NULL};
  check(SECRETS_IN_NAME, cases);
}

static void source_loses_only_literals(void **state) {
  (void)state;
  static const char *const cases[] = {
      "model = load(\"gpt2\", token=\"«a b»\", key=len, api_key=args.key, secret=b'«c»')",
      "os.environ[\"HF_TOKEN\"] = '«a»'; password: str = \"«b»\"; f(\"API_KEY\", \"«c»\")",
      "get(u, headers={\"Authorization\": \"«Bearer a»\", \"key\": \"loss\", \"token\": token})",
      "system(f\"x --token «a» --key {key} postgres://bob:«pw»@db\")",
      "token = tokens[i] if key == \"a\" else print(\"next token: \", cache[\"key\"], 'b')",
      "out = generate(pad_token=\"<pad>\", max_tokens=128, url=f\"http://{host}:{port}/v1\")",
      "const char *password = \"«cut sho...»",
      NULL};
  check(SECRETS_IN_SOURCE, cases);
}

static void an_old_chain_keeps_only_plain_words(void **state) {
  (void)state;
  assert_string_equal(
      secrets_mask(&arena, "f(): a['out']['sk-1']['it\\'s'][0]['Bob'].b", SECRETS_IN_OLD_CHAIN),
      "f(): a['out'][*][*][0][*].b");
}

static void an_argument_is_masked_to_its_end(void **state) {
  (void)state;
  static const char *const marked[] = {"x",
                                       "--password",
                                       "«a 'b»",
                                       "--secret=«c d»",
                                       "PASSWORD=«e f»",
                                       "--token",
                                       "--n",
                                       "-u",
                                       "bob:«g h»",
                                       "-H",
                                       "Authorization: Bearer «i j»",
                                       "sh",
                                       "-c",
                                       "TOKEN=«k» y --n 4",
                                       "--api-key",
                                       "«l»",
                                       "«a8Fq0zLm41xY»",
                                       "Qwen/Qwen2.5-0.5B",
                                       "pg://bob:«m n»@db",
                                       "--max-tokens",
                                       "128"};
  char *arguments[COUNT_OF(marked) + 1] = {0}, found[384];
  struct buffer expected = {.arena = &arena};
  for (size_t i = 0; i < COUNT_OF(marked); i++) {
    arguments[i] = spelled(marked[i], false);
    buffer_printf(&expected, "%s%s", i ? " " : "", spelled(marked[i], true));
  }
  secrets_mask_arguments(found, sizeof found, arguments);
  assert_string_equal(found, expected.text);
  assert_string_equal(secrets_mask(&arena, found, SECRETS_IN_COMMAND), expected.text);
}

static void no_cut_shows_a_part_of_a_secret(void **state) {
  (void)state;
  char *arguments[] = {"é", "pg://bob:1ZZZZ@db", "--token", "ZZZZ", "{\"key\":\"ZZZZ\"}", NULL};
  for (size_t capacity = sizeof "..."; capacity < 64; capacity++) {
    char *found = malloc(capacity);
    secrets_mask_arguments(found, capacity, arguments);
    assert_true(strlen(found) < capacity);
    assert_null(strpbrk(found, "1Z"));
    assert_ptr_equal(utf8_valid(&arena, found), found);
    free(found);
  }
}

/* The sanitizers see a read past the end, since each text has a block of its own. */
static void any_text_is_safe_to_mask(void **state) {
  (void)state;
  static const char *const pieces[] = {"--token", "KEY",    "=",  ":", " ",  "\"", "'", "\\",
                                       "://",     "@",      "[",  "{", "]",  "}",  ",", "a",
                                       "1",       "Bearer", "-u", "?", "['", "-c", "/", "b"};
  unsigned seed = 1;
  for (int round = 0; round < 20000; round++) {
    struct arena scratch = {0};
    struct buffer text = {.arena = &scratch};
    for (int i = 0; i <= round % 12; i++)
      buffer_puts(&text, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
    char *exact = strdup(text.text), out[40];
    for (enum secrets_text kind = 0; kind <= SECRETS_IN_OLD_CHAIN; kind++) {
      const char *masked = secrets_mask(&scratch, exact, kind);
      assert_true(masked == exact || strchr(masked, '*'));
    }
    secrets_mask_arguments(out, sizeof out, (char *[]){exact, exact, NULL});
    assert_true(strlen(out) < sizeof out);
    free(exact);
    arena_free(&scratch);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(values_named_like_secrets_are_masked),
                                     cmocka_unit_test(other_values_stay),
                                     cmocka_unit_test(a_url_loses_its_password_in_any_text),
                                     cmocka_unit_test(source_loses_only_literals),
                                     cmocka_unit_test(an_old_chain_keeps_only_plain_words),
                                     cmocka_unit_test(an_argument_is_masked_to_its_end),
                                     cmocka_unit_test(no_cut_shows_a_part_of_a_secret),
                                     cmocka_unit_test(any_text_is_safe_to_mask)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
