import java.lang.reflect.Method;

/** VirtualNested: runs the JDK's internal continuations directly, on a platform thread and then on a virtual one. */
public final class VirtualNested {
    private static final int ROUNDS = 100;
    private static final int TURNS = 1_000_000;

    public static void main(String[] args) throws InterruptedException {
        onPlatform();
        Thread thread = Thread.startVirtualThread(VirtualNested::onVirtual);
        thread.join();
        System.out.println("id=" + thread.threadId());
    }

    private static void onPlatform() {
        generate(VirtualNested::platformWork);
    }

    private static void onVirtual() {
        generate(VirtualNested::virtualWork);
    }

    private static void platformWork() {
        VirtualLoad.spin(TURNS);
    }

    private static void virtualWork() {
        VirtualLoad.spin(TURNS);
    }

    private static void generate(Runnable work) {
        try {
            Class<?> scopes = Class.forName("jdk.internal.vm.ContinuationScope");
            Class<?> continuations = Class.forName("jdk.internal.vm.Continuation");
            Object scope = scopes.getConstructor(String.class).newInstance("generator");
            Method suspend = continuations.getMethod("yield", scopes);
            Runnable body = () -> {
                try {
                    for (int i = 0; i < ROUNDS; i++) {
                        work.run();
                        suspend.invoke(null, scope);
                    }
                } catch (ReflectiveOperationException e) {
                    throw new IllegalStateException(e);
                }
            };
            Object continuation = continuations.getConstructor(scopes, Runnable.class).newInstance(scope, body);
            for (int i = 0; i < ROUNDS; i++) {
                continuations.getMethod("run").invoke(continuation);
            }
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
