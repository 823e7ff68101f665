package io.opentelemetry.context;

import java.util.function.Function;

public interface ContextStorage {
    Scope attach(Context context);

    Context current();

    Context root();

    static ContextStorage defaultStorage() {
        throw new AssertionError();
    }

    static void addWrapper(Function<ContextStorage, ContextStorage> wrapper) {
        throw new AssertionError();
    }
}
