package ringprof.otel;

import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.Scope;
import ringprof.agent.ThreadContext;

/** Stands before OpenTelemetry's storage, and tells ringprof which span is current after each change. */
final class LinkingStorage implements ContextStorage {
    private static final boolean MARKS_SPANS = !"false".equalsIgnoreCase(System.getProperty("ringprof.span.attribute"));

    private final ContextStorage storage;

    private LinkingStorage(ContextStorage storage) {
        this.storage = storage;
    }

    static ContextStorage around(ContextStorage storage) {
        try {
            // Not by its name: the Java agent moves the API to another package, and rewrites references to it.
            Span.class.getName();
        } catch (LinkageError noTracingApi) {
            return storage;
        }
        Agent.connect();
        return new LinkingStorage(storage);
    }

    @Override
    public Scope attach(Context context) {
        LinkingScope scope = new LinkingScope(context);
        scope.open();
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

    private static ThreadContext ownRecord() {
        try {
            return Agent.isConnected() ? ThreadContext.own() : null;
        } catch (LinkageError | OutOfMemoryError noRecord) {
            return null;
        }
    }

    /** The application must get its scope, whatever becomes of the link. */
    private static void publish(ThreadContext record, Context context) {
        try {
            Span span = context == null ? null : Span.fromContextOrNull(context);
            SpanContext ids = span == null ? null : span.getSpanContext();
            if (ids != null && ids.isValid()) {
                record.set(ids.getTraceId(), ids.getSpanId(), ids.getTraceFlags().asByte());
            } else {
                record.clear();
            }
        } catch (RuntimeException | LinkageError | StackOverflowError failure) {
            record.clear();
        }
    }

    /** Grafana offers the way to a profile only for a span with this attribute, and asks for the samples with its value. */
    private static void mark(Context context) {
        try {
            Span span = Span.fromContextOrNull(context);
            if (span != null && span.isRecording()) {
                span.setAttribute("pyroscope.profile.id", span.getSpanContext().getSpanId());
            }
        } catch (RuntimeException | LinkageError | StackOverflowError failure) {
            // The span goes without.
        }
    }

    /** There is one even while ringprof is absent, since it may have been attached by the time that the scope ends. */
    private final class LinkingScope implements Scope {
        private final Context context;
        private Scope scope;

        /** Unless it is null, the words are what it held before, which saves parsing those ids again. */
        private ThreadContext record;

        private long word0;
        private long word1;
        private long word2;
        private long word3;

        LinkingScope(Context context) {
            this.context = context;
        }

        /** The words are kept first, since the storage may lead to another copy of this jar. */
        void open() {
            record = context == null ? null : ownRecord();
            if (record != null) {
                word0 = record.word(0);
                word1 = record.word(1);
                word2 = record.word(2);
                word3 = record.word(3);
            }
            scope = storage.attach(context);
            if (record != null) {
                publish(record, context);
                if (MARKS_SPANS) {
                    mark(context);
                }
            }
        }

        /** The storage ignores a scope that is closed twice, out of order or on another thread. */
        @Override
        public void close() {
            ThreadContext undo = record != null && record.isOwn() && storage.current() == context ? record : null;
            record = null;
            scope.close();
            if (undo != null) {
                undo.write(word0, word1, word2, word3);
                return;
            }
            ThreadContext own = ownRecord();
            if (own != null) {
                publish(own, storage.current());
            }
        }
    }
}
