package ringprof.otel;

import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.Scope;
import ringprof.agent.ThreadContext;

/** Stands before OpenTelemetry's storage, and tells ringprof which span is current after each change. */
final class LinkingStorage implements ContextStorage {
    private final ContextStorage storage;

    private LinkingStorage(ContextStorage storage) {
        this.storage = storage;
    }

    static ContextStorage around(ContextStorage storage) {
        try {
            Class.forName("io.opentelemetry.api.trace.Span", false, LinkingStorage.class.getClassLoader());
        } catch (ClassNotFoundException | LinkageError noTracingApi) {
            return storage;
        }
        Agent.connect();
        return new LinkingStorage(storage);
    }

    /** The scope is wrapped even while ringprof is absent, since it may have been attached by the time that it ends. */
    @Override
    public Scope attach(Context context) {
        Scope scope = new LinkingScope(storage.attach(context));
        publish();
        return scope;
    }

    @Override
    public Context current() {
        return storage.current();
    }

    @Override
    public Context root() {
        return storage.root();
    }

    /** It asks the storage, which ignores a scope that is closed twice, out of order or on another thread. */
    private void publish() {
        if (!Agent.isConnected()) {
            return;
        }
        try {
            Context context = storage.current();
            Span span = context == null ? null : Span.fromContextOrNull(context);
            SpanContext ids = span == null ? null : span.getSpanContext();
            if (ids != null && ids.isValid()) {
                ThreadContext.set(ids.getTraceId(), ids.getSpanId(), ids.getTraceFlags().asByte());
            } else {
                ThreadContext.clear();
            }
        } catch (RuntimeException | LinkageError | VirtualMachineError failure) {
            forget();
        }
    }

    private static void forget() {
        try {
            ThreadContext.clear();
        } catch (LinkageError | VirtualMachineError failure) {
            // The application must get its scope, whatever becomes of the link.
        }
    }

    private final class LinkingScope implements Scope {
        private final Scope scope;

        LinkingScope(Scope scope) {
            this.scope = scope;
        }

        @Override
        public void close() {
            try {
                scope.close();
            } finally {
                publish();
            }
        }
    }
}
