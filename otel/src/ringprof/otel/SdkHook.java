package ringprof.otel;

import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.ContextStorageProvider;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The way in for the plain SDK, which makes every provider on the class path just before it wraps its storage. So the
 * wrapper is in place whichever provider is chosen.
 */
public final class SdkHook implements ContextStorageProvider {
    private static final String CHOICE = "io.opentelemetry.context.contextStorageProvider";
    private static final AtomicBoolean HOOKED = new AtomicBoolean();

    public SdkHook() {
        if (!HOOKED.getAndSet(true)) {
            ContextStorage.addWrapper(storage -> LinkingStorage.around(asWithoutThisJar(storage)));
        }
    }

    @Override
    public ContextStorage get() {
        return ContextStorage.defaultStorage();
    }

    /** Given two providers and no choice, the SDK takes neither. The application must not lose its own to this one. */
    private static ContextStorage asWithoutThisJar(ContextStorage chosen) {
        if (chosen != ContextStorage.defaultStorage() || !System.getProperty(CHOICE, "").isEmpty()) {
            return chosen;
        }
        List<ContextStorageProvider> others = new ArrayList<>();
        for (ContextStorageProvider provider :
                ServiceLoader.load(ContextStorageProvider.class, ContextStorage.class.getClassLoader())) {
            if (!(provider instanceof SdkHook)) {
                others.add(provider);
            }
        }
        return others.size() == 1 ? others.get(0).get() : chosen;
    }
}
