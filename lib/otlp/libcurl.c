#include "lib/otlp/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

#include "lib/util/array.h"
#include "lib/util/memory.h"

static struct libcurl library;
static bool loaded;
static char failure[200];

#ifdef RINGPROF_LINK_CURL

#include <nss.h>
#include <openssl/crypto.h>

/* The image's nsswitch.conf and openssl.cnf may name modules, which a static program cannot safely load. */
static void ignore_modules(void)
{
    __nss_configure_lookup("hosts", "files dns");
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

static bool find_functions(void)
{
    ignore_modules();
#define FIND(name) library.name = curl_##name;
    LIBCURL_FUNCTIONS(FIND)
    return true;
}

#elif defined(RINGPROF_NO_CURL)

/* A static program cannot safely load a library. */
static bool find_functions(void)
{
    snprintf(failure, sizeof(failure), "this exporter was copied in by a deb or rpm, and has none: use the tarball");
    return false;
}

#else

static bool find_functions_in(void *handle)
{
    bool found = true;

#define FIND(name) found = found && (library.name = (typeof(library.name))dlsym(handle, "curl_" #name)) != NULL;
    LIBCURL_FUNCTIONS(FIND)
    return found;
}

static bool find_functions(void)
{
    /* Debian gives each TLS library's build a name of its own. */
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        void *handle = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL);

        if (handle && find_functions_in(handle))
            return true;
        if (i == 0)
            snprintf(failure, sizeof(failure), "%s", dlerror());
        if (handle)
            dlclose(handle);
    }
    return false;
}

#endif

static void load(void)
{
    const size_t libraries_before = memory_library_count();

    if (!find_functions())
        return;
    CURLcode code = library.global_init(CURL_GLOBAL_DEFAULT);
    loaded = code == CURLE_OK;
    snprintf(failure, sizeof(failure), "%s", library.easy_strerror(code));
    memory_unmap_libraries_after(libraries_before);
}

const struct libcurl *libcurl_load(const char **why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    *why = failure;
    return loaded ? &library : NULL;
}
