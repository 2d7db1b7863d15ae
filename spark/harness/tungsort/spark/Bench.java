package tungsort.spark;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;

/** Has two JVMs, one with the plug-in, take turns at the same map stage, and prints the medians. */
public final class Bench {
  private static final int TOTAL_MIB = 1024;
  private static final int BUDGET_MIB = 256;
  private static final int CHILDREN_MIB = 2 * 16; // what two children may hold beyond the budget
  private static final int PLUGIN_HEAP_MIB = TOTAL_MIB - BUDGET_MIB - CHILDREN_MIB;
  private static final int[] PARTITIONS = {200, 2000};

  private record Sample(long millis, long gcMillis, long bytes) {}

  /** A running {@link BenchStage}. */
  private record Jvm(Process process, PrintStream commands, BufferedReader answers) implements AutoCloseable {
    static Jvm start(int heapMiB, String... args) throws IOException {
      List<String> command = new ArrayList<>();
      command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
      command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
      command.addAll(List.of("-Xms" + heapMiB + "m", "-Xmx" + heapMiB + "m"));
      command.addAll(List.of("-cp", System.getProperty("java.class.path"), BenchStage.class.getName()));
      command.addAll(List.of(args));
      Process process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      return new Jvm(process, new PrintStream(process.getOutputStream(), true), process.inputReader());
    }

    Sample measure(int partitions) throws IOException {
      commands.println(partitions);
      String answer = answers.readLine();
      Expect.that(answer != null, "the stage finishes");
      long[] numbers = Arrays.stream(answer.split(" ")).mapToLong(Long::parseLong).toArray();
      return new Sample(numbers[0], numbers[1], numbers[2]);
    }

    @Override
    public void close() {
      commands.close();
      process.onExit().join();
    }
  }

  public static void main(String[] args) throws IOException {
    String rows = args[0];
    int rounds = Integer.parseInt(args[1]);
    String codec = args[2];
    System.out.printf(
        "%s rows of 96 bytes, %s, two task slots, medians of %d rounds.%n"
            + "Spark: a heap of %d MiB. tungsort: a heap of %d, a budget of %d and %d for the children.%n%n",
        rows, codec, rounds, TOTAL_MIB, PLUGIN_HEAP_MIB, BUDGET_MIB, CHILDREN_MIB);
    System.out.println("| Partitions | Writer | Map stage, ms | GC, ms | Output, MiB | Speed-up |");
    System.out.println("|---:|---|---:|---:|---:|---:|");
    try (Jvm stock = Jvm.start(TOTAL_MIB, rows, codec);
        Jvm plugin = Jvm.start(PLUGIN_HEAP_MIB, rows, codec, BUDGET_MIB + "m")) {
      for (int partitions : PARTITIONS) {
        stock.measure(partitions); // to warm up
        plugin.measure(partitions);
        List<Sample> without = new ArrayList<>();
        List<Sample> with = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
          without.add(stock.measure(partitions));
          with.add(plugin.measure(partitions));
        }
        print(partitions, "Spark", without, without);
        print(partitions, "tungsort", with, without);
      }
    }
  }

  private static void print(int partitions, String writer, List<Sample> samples, List<Sample> baseline) {
    System.out.printf(
        Locale.ROOT,
        "| %,d | %s | %,.0f | %,.0f | %,.0f | %.2f |%n",
        partitions,
        writer,
        median(samples, Sample::millis),
        median(samples, Sample::gcMillis),
        median(samples, Sample::bytes) / (1 << 20),
        median(baseline, Sample::millis) / median(samples, Sample::millis));
  }

  private static double median(List<Sample> samples, ToLongFunction<Sample> field) {
    long[] sorted = samples.stream().mapToLong(field).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2.0;
  }
}
