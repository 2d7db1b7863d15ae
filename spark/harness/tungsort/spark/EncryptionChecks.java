package tungsort.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Searches every local file for the input's lines, while a reduce task that has spilled stands still. */
final class EncryptionChecks {
  private static final String SECRET = "this ends every line";

  private EncryptionChecks() {}

  /** Without encryption the search must find them, or it proves nothing. */
  static void check(boolean encrypted) throws Exception {
    String text =
        new Random(3).longs(200_000).mapToObj(n -> Long.toHexString(n) + " " + SECRET + "\n").collect(Collectors.joining());
    Path input = Sorts.write(Sorts.newDir().resolve("in"), text);
    Map<String, String> settings =
        Map.of(
            Settings.MEMORY, App.isLocal() ? "8m" : "4m",
            "spark.shuffle.compress", "false",
            "spark.io.encryption.enabled", String.valueOf(encrypted));
    try (App app = App.forSorts(settings)) {
      Stall stall = new Stall();
      StallingFileSystem.install(app.spark.hadoopConfiguration(), stall);
      App.Run run =
          stall.run(app, () -> Sorts.sorted(app, List.of("--partitions=1"), input), (executor, children) -> {
            List<Path> scratch = children.stream().flatMap(child -> Stall.scratchFiles(child).stream()).toList();
            Expect.eventually(() -> size(scratch) > text.length() / 4, "much has been spilled");
            Expect.equal(!encrypted, holdSecret(scratch), "whether scratch files hold lines");
            List<Path> named = localFiles();
            Expect.that(size(named) > text.length(), "the local files include the shuffle");
            Expect.equal(!encrypted, holdSecret(named), "whether Spark's local files hold lines");
          });
      Expect.that(Sorts.gnuSort(List.of(), List.of(input)).equals(run.result()), "the output is that of GNU sort");
    }
    Expect.passed(encrypted ? "with encryption, no local file holds a line" : "without encryption, local files hold lines");
  }

  /** Returns the files in Spark's local directories, the workers' and the JVMs' temporary one, and the logs. */
  private static List<Path> localFiles() throws IOException {
    List<Path> files = new ArrayList<>();
    try (Stream<Path> tops = Files.list(App.WORK)) {
      for (Path top : tops.filter(top -> top.getFileName().toString().matches("local|tmp|worker.|.*\\.log")).toList()) {
        try (Stream<Path> paths = Files.walk(top)) {
          paths.filter(Files::isRegularFile).filter(EncryptionChecks::isData).forEach(files::add);
        }
      }
    }
    return files;
  }

  /** Leaves out the copies of the programs, since one of them is this class. */
  private static boolean isData(Path file) {
    String name = file.getFileName().toString();
    return !name.endsWith(".jar") && !name.equals("tungsort") && !name.endsWith("_cache") && !name.endsWith(".so");
  }

  private static long size(List<Path> files) {
    return files.stream().mapToLong(file -> file.toFile().length()).sum();
  }

  private static boolean holdSecret(List<Path> files) throws IOException {
    for (Path file : files) {
      if (Files.readString(file, ISO_8859_1).contains(SECRET)) {
        return true;
      }
    }
    return false;
  }
}
