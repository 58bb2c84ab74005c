import rehypeKatex from "rehype-katex";
import remarkMath from "remark-math";

const docs = { routeBasePath: "/", remarkPlugins: [remarkMath], rehypePlugins: [rehypeKatex] };

export default {
  title: "Tides",
  url: "http://localhost",
  baseUrl: "/",
  presets: [["classic", { docs, blog: false }]],
};
