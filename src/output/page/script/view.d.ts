/** An element as `h` describes it. */
interface View {
  tag: string;
  props: Record<string, unknown>;
  children: (View | string)[];
}

/** `false`, `null` and `undefined` show nothing. */
type Content = View | string | number | false | null | undefined | readonly Content[];

interface Route {
  view: string;
  id: string;
  query: URLSearchParams;
}

/** Selected text. */
interface Hold {
  range: Range;
  /** Something in it would have changed. */
  isStale?: boolean;
}
