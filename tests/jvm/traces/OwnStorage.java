import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.ContextStorageProvider;
import io.opentelemetry.context.Scope;
import java.util.concurrent.atomic.AtomicInteger;

/** An application's own storage, as some frameworks have. It counts its uses. */
public final class OwnStorage implements ContextStorageProvider, ContextStorage {
    static final AtomicInteger ATTACHES = new AtomicInteger();

    @Override
    public ContextStorage get() {
        return this;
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
