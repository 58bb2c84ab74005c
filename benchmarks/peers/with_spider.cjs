// Crawl one site with spider-rs: SEEDS RECORDS.
//
// The crawl stays in Rust, on all cores. Handing each page to JavaScript for a fuller record would
// slow it, so a record holds only the URL.

const fs = require("node:fs");
const { Website } = require("@spider-rs/spider-rs");

const [seeds, records] = process.argv.slice(2);
const site = new Website(fs.readFileSync(seeds, "utf8").trim()).withRespectRobotsTxt(false).build();

site.crawl().then(() => {
  fs.writeFileSync(records, site.getLinks().map((url) => JSON.stringify({ url }) + "\n").join(""));
});
