/// Open MPI unloads its plugins before the leaks are listed. Kept loaded, they have names to suppress them
/// by.
extern "C" int dlclose(void* /*library*/) { return 0; }
