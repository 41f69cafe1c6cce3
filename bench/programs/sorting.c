/* A timer queue, and the sorting and searching of small tables. */
#include "check.h"

typedef struct {
  uint32_t due;
  uint16_t id;
  uint8_t priority;
} Timer;

static Timer heap[200];
static unsigned heap_size;

static int is_before(const Timer *a, const Timer *b) {
  return a->due != b->due ? (int32_t)(a->due - b->due) < 0 : a->priority > b->priority;
}

void timer_add(const Timer *timer) {
  unsigned at = heap_size++;
  for (; at > 0 && is_before(timer, &heap[(at - 1) / 2]); at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
  heap[at] = *timer;
}

void timer_take(Timer *first) {
  const Timer last = heap[--heap_size];
  unsigned at = 0;
  *first = heap[0];
  for (unsigned child; (child = 2 * at + 1) < heap_size; at = child) {
    if (child + 1 < heap_size && is_before(&heap[child + 1], &heap[child])) ++child;
    if (!is_before(&heap[child], &last)) break;
    heap[at] = heap[child];
  }
  heap[at] = last;
}

void shell_sort(int16_t *values, int count) {
  static const uint8_t gaps[] = {57, 23, 10, 4, 1};
  for (size_t g = 0; g < COUNT(gaps); ++g) {
    for (int i = gaps[g]; i < count; ++i) {
      const int16_t value = values[i];
      int j = i;
      for (; j >= gaps[g] && values[j - gaps[g]] > value; j -= gaps[g]) values[j] = values[j - gaps[g]];
      values[j] = value;
    }
  }
}

int find(const int16_t *values, int count, int16_t wanted) {
  for (int low = 0, high = count - 1; low <= high;) {
    const int middle = (low + high) / 2;
    if (values[middle] == wanted) return middle;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle - 1;
  }
  return -1;
}

int main(void) {
  static int16_t values[400];
  uint32_t seed = 3, digest = 0;
  for (uint16_t id = 0; id < COUNT(heap); ++id) {
    const uint32_t bits = next_random(&seed);
    timer_add(&(Timer){.due = (bits & 255) - 128, .id = id, .priority = bits >> 28});
  }
  for (Timer previous = heap[0], timer; heap_size > 0; previous = timer) {
    timer_take(&timer);
    CHECK(!is_before(&timer, &previous));
    digest = mix(digest, timer.id);
  }
  show("timers", digest);

  uint32_t again = seed;
  for (size_t i = 0; i < COUNT(values); ++i) values[i] = next_random(&seed);
  shell_sort(values, COUNT(values));
  for (size_t i = 0; i < COUNT(values); ++i) {
    const int at = find(values, COUNT(values), next_random(&again));
    CHECK(at >= 0 && (i == 0 || values[i - 1] <= values[i]));
    digest = mix(digest, at);
  }
  show("table", digest);
  return failures;
}
