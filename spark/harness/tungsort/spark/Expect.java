package tungsort.spark;

import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Assertions, which end the checks at the first that fails. */
final class Expect {
  private static final int PATIENCE_MILLIS = 120_000;
  private static final int POLL_MILLIS = 20;

  private Expect() {}

  static void that(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError("expected that " + what);
    }
  }

  static void equal(Object want, Object got, String what) {
    that(Objects.equals(want, got), what + " is " + want + ", but it is " + got);
  }

  static void eventually(Callable<Boolean> holds, String what) throws Exception {
    for (int waited = 0; !holds.call(); waited += POLL_MILLIS) {
      that(waited < PATIENCE_MILLIS, what);
      Thread.sleep(POLL_MILLIS);
    }
  }

  static void failure(Callable<?> work, String... phrases) {
    try {
      work.call();
    } catch (Exception e) {
      String said = Stream.<Throwable>iterate(e, Objects::nonNull, Throwable::getCause).toList().toString();
      for (String phrase : phrases) {
        that(said.contains(phrase), "the failure says \"" + phrase + "\": " + said);
      }
      return;
    }
    throw new AssertionError("expected a failure that says " + String.join(", ", phrases));
  }

  static void passed(String what) {
    System.out.println("ok   " + what);
  }
}
