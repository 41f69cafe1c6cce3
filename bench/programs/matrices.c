/* Small integer matrices: a product, a quantized layer of a neural network, and an edge filter on an image. */
#include "check.h"

enum { kSide = 12, kWidth = 32, kHeight = 24, kInputs = 64, kOutputs = 16 };
typedef int16_t Matrix[kSide][kSide];

void multiply(Matrix product, const Matrix a, const Matrix b) {
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      int32_t sum = 0;
      for (int i = 0; i < kSide; ++i) sum += a[row][i] * b[i][column];
      product[row][column] = sum >> 8;
    }
  }
}

void transpose(Matrix m) {
  for (int row = 1; row < kSide; ++row) {
    for (int column = 0; column < row; ++column) {
      const int16_t kept = m[row][column];
      m[row][column] = m[column][row], m[column][row] = kept;
    }
  }
}

void dense_layer(uint8_t *out, const uint8_t *in, const int8_t *weights, unsigned inputs, unsigned outputs) {
  for (unsigned o = 0; o < outputs; ++o) {
    int32_t sum = 0;
    for (unsigned i = 0; i < inputs; ++i) sum += (in[i] - 128) * *weights++;
    sum = (sum + 128) >> 8;
    out[o] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
  }
}

void edges(uint8_t *out, const uint8_t *in, int width, int height) {
  for (int y = 1; y < height - 1; ++y) {
    for (int x = 1; x < width - 1; ++x) {
      const uint8_t *const up = in + (y - 1) * width + x, *const at = up + width, *const down = at + width;
      const int across = up[1] + 2 * at[1] + down[1] - up[-1] - 2 * at[-1] - down[-1];
      const int along = down[-1] + 2 * down[0] + down[1] - up[-1] - 2 * up[0] - up[1];
      const int size = (across < 0 ? -across : across) + (along < 0 ? -along : along);
      out[y * width + x] = size > 255 ? 255 : size;
    }
  }
}

int main(void) {
  static Matrix a, b, ab, ba;
  static uint8_t image[kHeight * kWidth], outline[kHeight * kWidth], scores[kOutputs];
  static int8_t weights[kInputs * kOutputs];
  uint32_t seed = 7, digest = 0;
  for (int i = 0; i < kSide; ++i) {
    for (int j = 0; j < kSide; ++j) a[i][j] = (int32_t)next_random(&seed) >> 22, b[i][j] = (int8_t)seed;
  }
  multiply(ab, a, b);
  transpose(a), transpose(b);
  multiply(ba, b, a);
  for (int i = 0; i < kSide; ++i) {
    for (int j = 0; j < kSide; ++j) CHECK(ab[i][j] == ba[j][i]), digest = mix(digest, ab[i][j]);
  }
  show("product", digest);

  for (size_t i = 0; i < sizeof image; ++i) image[i] = i & 16 ? 200 : 3 * (i & 15);
  for (size_t i = 0; i < sizeof weights; ++i) weights[i] = next_random(&seed);
  edges(outline, image, kWidth, kHeight);
  CHECK(outline[kWidth + 5] == 24 && outline[kWidth + 16] == 255 && outline[kWidth + 20] == 0);
  for (size_t at = 0; at + kInputs <= sizeof outline; at += 100) {
    dense_layer(scores, outline + at, weights, kInputs, kOutputs);
    for (int i = 0; i < kOutputs; ++i) digest = mix(digest, scores[i]);
  }
  show("scores", digest);
  return failures;
}
