/** Virtual threads take turns at Contend's monitor. Arguments: the threads, and the turns of each. */
public class VirtualContend {
    public static void main(String[] args) throws InterruptedException {
        int threads = Integer.parseInt(args[0]);
        int turns = Integer.parseInt(args[1]);
        for (Thread thread : Contend.crowd(Thread.ofVirtual().factory(), threads, turns, Contend::useMonitor)) {
            thread.join();
        }
        System.out.println("monitor=" + Contend.monitorWait);
    }
}
