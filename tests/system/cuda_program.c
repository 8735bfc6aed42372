// cuda_program [LIBRARY] starts CUDA, and then loads the library. It prints what cuInit returned,
// and the CUPTIs that the process has.

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char** words) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == NULL) return 2;
  int (*init)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
  printf("cuInit %d\n", init(0));
  if (count > 1 && dlopen(words[1], RTLD_NOW) == NULL) {
    puts(dlerror());
    return 3;
  }
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) {
    if (strstr(line, "r-xp") != NULL && strstr(line, "cupti") != NULL)
      fputs(strrchr(line, '/'), stdout);
  }
  return 0;
}
