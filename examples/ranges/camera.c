// A made-up camera pipeline: 50 frames, each of which is decoded here and sent by another thread.

#include <accelstat/ranges.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { kFrames = 50 };

static void* send_frame(void* frame) {
  usleep(1000);
  ACCELSTAT_ASYNC_END(ACCELSTAT_COMM, ACCELSTAT_LEVEL_DEFAULT, "send", *(unsigned*)frame);
  return NULL;
}

static void decode(const char* name) {
  ACCELSTAT_SCOPE(ACCELSTAT_CAMERA, ACCELSTAT_LEVEL_DEFAULT, "decode", name);
  for (int row = 0; row < 4; ++row) {
    // These are kept only with ACCELSTAT_RANGES_LEVEL=70 or more.
    ACCELSTAT_SCOPE(ACCELSTAT_CAMERA, 70, "row", NULL);
    usleep(1000);
  }
}

int main(void) {
  ACCELSTAT_BEGIN(ACCELSTAT_STARTUP, ACCELSTAT_LEVEL_FIRST, "open camera", NULL);
  usleep(10000);
  ACCELSTAT_END(ACCELSTAT_STARTUP, ACCELSTAT_LEVEL_FIRST, "open camera");

  for (unsigned frame = 0; frame < kFrames; ++frame) {
    char name[32];
    snprintf(name, sizeof name, "frame %u", frame);
    decode(name);

    pthread_t sender;
    ACCELSTAT_ASYNC_BEGIN(ACCELSTAT_COMM, ACCELSTAT_LEVEL_DEFAULT, "send", name, frame);
    if (pthread_create(&sender, NULL, send_frame, &frame) != 0) return 1;
    pthread_join(sender, NULL);
  }
  ACCELSTAT_MARK(ACCELSTAT_SHUTDOWN, ACCELSTAT_LEVEL_FIRST, "done", NULL);
  return 0;
}
