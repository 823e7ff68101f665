import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.ContextStorageProvider;
import io.opentelemetry.context.Scope;
import java.lang.reflect.Method;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * An application's own storage, as some frameworks have. It counts its uses.
 * It is wrapped by the jar once more, as the Java agent's is when the jar is also on the class path.
 */
public final class OwnStorage implements ContextStorageProvider, ContextStorage {
    static final AtomicInteger ATTACHES = new AtomicInteger();

    @Override
    public ContextStorage get() {
        try {
            Method around = Class.forName("ringprof.otel.LinkingStorage").getDeclaredMethod("around", ContextStorage.class);
            around.setAccessible(true);
            return (ContextStorage) around.invoke(null, this);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public Scope attach(Context context) {
        ATTACHES.incrementAndGet();
        return ContextStorage.defaultStorage().attach(context);
    }

    @Override
    public Context current() {
        return ContextStorage.defaultStorage().current();
    }
}
