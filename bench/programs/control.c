/* A motor controller in fixed point: a ramp, a PID loop, CORDIC rotation and a square root. */
#include "check.h"

typedef struct {
  int16_t kp, ki, kd, limit; /* The gains are in 256ths. */
  int32_t integral, previous;
} Pid;

static int32_t clamp(int32_t x, int32_t limit) { return x > limit ? limit : x < -limit ? -limit : x; }

int16_t pid_step(Pid *pid, int16_t wanted, int16_t measured) {
  const int32_t error = wanted - measured;
  pid->integral = clamp(pid->integral + pid->ki * error, pid->limit * 256);
  const int32_t drive = (pid->kp * error + pid->integral + pid->kd * (error - pid->previous)) / 256;
  pid->previous = error;
  return clamp(drive, pid->limit);
}

int16_t ramp(int16_t now, int16_t goal, int16_t step) { return now + clamp(goal - now, step); }

/* A full turn is 65,536, and the results are in 16,384ths. */
void sine_cosine(uint16_t angle, int16_t *sine, int16_t *cosine) {
  static const uint16_t steps[] = {8192, 4836, 2555, 1297, 651, 326, 163, 81, 41, 20, 10, 5, 3, 1};
  const int is_behind = (uint16_t)(angle + 0x4000) >= 0x8000;
  int32_t x = 9949 << 8, y = 0, left = (int16_t)(is_behind ? angle + 0x8000 : angle);
  for (unsigned i = 0; i < COUNT(steps); ++i) {
    const int32_t dx = y >> i, dy = x >> i;
    if (left >= 0) x -= dx, y += dy, left -= steps[i];
    else x += dx, y -= dy, left += steps[i];
  }
  *sine = (is_behind ? -y : y) >> 8;
  *cosine = (is_behind ? -x : x) >> 8;
}

uint16_t square_root(uint32_t x) {
  uint32_t root = 0, bit = 1u << 30;
  while (bit > x) bit >>= 2;
  for (; bit != 0; bit >>= 2) {
    if (x >= root + bit) x -= root + bit, root = (root >> 1) + bit;
    else root >>= 1;
  }
  return root;
}

uint8_t duty_of(int16_t drive, int16_t phase) { return 128 + clamp(drive * phase >> 20, 127); }

int main(void) {
  static Pid pid = {.kp = 400, .ki = 40, .kd = 100, .limit = 8000};
  int16_t speed = 0, wanted = 0;
  uint16_t angle = 0;
  uint32_t digest = 0;
  for (int tick = 0; tick < 500; ++tick) {
    wanted = ramp(wanted, tick < 200 ? 5000 : -3000, 90);
    const int16_t drive = pid_step(&pid, wanted, speed);
    speed += (drive - speed) / 8;
    angle += speed;
    int16_t sine, cosine;
    sine_cosine(angle, &sine, &cosine);
    const uint16_t radius = square_root(sine * sine + cosine * cosine);
    CHECK(radius > 16370 && radius < 16400);
    digest = mix(digest, duty_of(drive, sine) << 8 | duty_of(drive, cosine));
  }
  CHECK(speed > -3010 && speed < -2990);
  show("duties", digest);
  return failures;
}
