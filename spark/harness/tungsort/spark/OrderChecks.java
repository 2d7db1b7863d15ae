package tungsort.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.luben.zstd.ZstdOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import tungsort.spark.App.Run;

/**
 * Compares the distributed sort with GNU sort under seeded option lists, on plain, gzip and zstd
 * files with hidden ones among them.
 */
final class OrderChecks {
  private static final String[] ORDERS = {"", "b", "d", "f", "g", "h", "i", "M", "n", "V"};
  private static final String[] WORDS = {
    "apple", "Apple", "APPLE", " pear", "pe-ar", "\u0001fig", "\u00ffig", "\u0000", "", "JAN", "feb", " Dec", "1.9", "1.10",
    "v2~rc1", "-0", "007", "7", "7.0", "-3.5", "1e3", "2K", "1.5G", "inf", "\r"
  };

  private final App app;
  private final Random random = new Random(17);
  private final Path dir = Sorts.newDir();
  private final List<Path> plainCopies = new ArrayList<>(); // in the order of the input
  private final Path[] inputs = {dir.resolve("z first.gz"), dir.resolve("tree"), dir.resolve("glob/*")};
  private int lines;

  private OrderChecks(App app) throws IOException {
    this.app = app;
    add("z first.gz", 9000);
    add("tree/a.zst", 9000);
    add("tree/app-10:00.log", 30_000);
    add("tree/b/c.txt", 3);
    add("tree/b/d:e.gz", 2000);
    add("tree/empty.gz", 0);
    add("glob/10:30.zstd", 2000);
    add("glob/last", 9000);
    for (String hidden : List.of("tree/_SUCCESS", "tree/.swap", "tree/_temporary/0/part", "tree/b/.git/x", "glob/_meta")) {
      Sorts.write(dir.resolve(hidden), "hidden\n");
    }
  }

  static void check(int lists) throws Exception {
    boolean local = App.isLocal();
    try (App app = App.forSorts(Map.of(Settings.MEMORY, local ? "8m" : "4m"))) {
      OrderChecks checks = new OrderChecks(app);
      checks.compare(List.of("-t,", "-k1,1r", "-s"));
      checks.compare(List.of("-r", "-u", "-t,", "-k2,2n", "-k1,1f"));
      for (int i = 0; i < lists; i++) {
        checks.compare(checks.randomOptions());
      }
      checks.compareRandomOrder();
      if (!local) {
        checks.killExecutor();
      }
    }
  }

  private void compare(List<String> options) throws Exception {
    List<String> all = new ArrayList<>(options);
    all.add("--partitions=" + (2 + random.nextInt(3)));
    Expect.that(Sorts.gnuSort(options, plainCopies).equals(Sorts.sorted(app, all, inputs)), all + " is as in GNU sort");
    Expect.passed("the distributed sort with " + all);
  }

  /** GNU sort has another permutation, so the reference is the command on one machine. */
  private void compareRandomOrder() throws Exception {
    List<String> options = List.of("-t,", "-k1,2R", "-s", "--random-source", plainCopies.get(0).toString());
    String want = Sorts.output(List.of(App.WORK + "/tungsort", "sort"), options, plainCopies);
    Expect.that(want.equals(Sorts.sorted(app, options, inputs)), "-R is as on one machine");
    Expect.passed("the distributed sort with -R");
  }

  /** The executor dies with a child that has spilled, and with map outputs that others need. */
  private void killExecutor() throws Exception {
    List<String> options = List.of("-t,", "-k2,2n", "-s");
    List<String> all = new ArrayList<>(options);
    all.add("--partitions=2");
    Stall stall = new Stall();
    StallingFileSystem.install(app.spark.hadoopConfiguration(), stall);
    Run run =
        stall.run(app, () -> Sorts.sorted(app, all, inputs), Stall.fatal((executor, children) -> executor.destroyForcibly()));
    Expect.that(run.taskEndedWith("ExecutorLostFailure"), "a task reports its executor's death");
    Expect.that(Sorts.gnuSort(options, plainCopies).equals(run.result()), "the output is that of GNU sort");
    Expect.passed("the distributed sort after a killed executor");
  }

  private List<String> randomOptions() {
    List<String> options = new ArrayList<>();
    for (String flag : List.of("-t,", "-r", "-s", "-u", "-" + pick(ORDERS))) {
      if (!flag.equals("-") && random.nextInt(5) < 2) {
        options.add(flag);
      }
    }
    for (int keys = random.nextInt(3); keys > 0; keys--) {
      int field = 1 + random.nextInt(3);
      options.add("-k" + field + pick("", ".2") + pick("", "," + field, "," + field) + pick(ORDERS) + pick("", "r"));
    }
    return options;
  }

  /** Adds a file whose lines often tie in their keys, and whose last has no newline. */
  private void add(String name, int count) throws IOException {
    List<String> text = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      String number = String.valueOf(random.nextInt(2000) - 500);
      String rest = random.nextInt(9) == 0 ? "" : " " + pick(WORDS) + ",line " + lines++ + "x".repeat(random.nextInt(200));
      text.add(pick(WORDS) + "," + pick(number, pick(WORDS)) + ", " + pick(WORDS) + rest);
    }
    String joined = String.join("\n", text);
    plainCopies.add(Sorts.write(dir.resolve("plain/" + plainCopies.size()), joined));
    OutputStream file = Files.newOutputStream(Sorts.write(dir.resolve(name), ""));
    try (OutputStream out =
        name.endsWith(".gz") ? new GZIPOutputStream(file) : name.contains(".zst") ? new ZstdOutputStream(file) : file) {
      out.write(joined.getBytes(ISO_8859_1));
    }
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
