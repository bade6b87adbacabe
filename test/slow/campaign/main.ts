// Runs a campaign of random work and kills, and checks the promises:
// npm run campaign -- --kills 1000 --seed 1
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { Campaign } from "./campaign.ts";
import { Tally } from "./tally.ts";

const KILLS_PER_ROUND = 100;
const SHOWN_VIOLATIONS = 20;

const { values } = parseArgs({
  options: {
    kills: { type: "string", default: "100" },
    seed: { type: "string", default: "1" },
    only: { type: "string", multiple: true },
  },
});
const kills = Number(values.kills);
if (!Number.isInteger(kills) || kills < 1) {
  console.error(`--kills takes a whole number above 0, and got "${values.kills}".`);
  process.exit(2);
}

const campaign = new Campaign(values.seed, values.only);
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, async () => {
    await campaign.stop();
    campaign.remove();
    process.exit(1);
  });
}

const tally = new Tally();
try {
  for (let done = 0; done < kills && tally.violations.length === 0; ) {
    const record = await campaign.play(Math.min(KILLS_PER_ROUND, kills - done));
    tally.add(record);
    done += record.kills.length;
    console.error(`${done} kills in ${Math.round(process.uptime())} s`);
    if (tally.violations.length > 0) campaign.keep(record);
  }
} catch (error) {
  tally.violations.push(`The campaign was cut short: ${error.stack}`);
}
await campaign.stop();

const machine = `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.version}`;
const peak_mb = Math.round(process.resourceUsage().maxRSS / 1024);
console.log(
  `Seed ${values.seed}: ${Math.round(process.uptime())} s on ${machine}. The driver used ${peak_mb} MB.\n`,
);
console.log(tally.markdown());
const gaps = values.only ? [] : tally.gaps;
if (gaps.length > 0) console.error(`\nThe run was too short for: ${gaps.join("; ")}`);
if (tally.violations.length === 0) campaign.remove();
else
  console.error(
    `\n${tally.violations.slice(0, SHOWN_VIOLATIONS).join("\n")}\nAll is kept in ${campaign.folder}`,
  );
process.exit(tally.violations.length + gaps.length === 0 ? 0 : 1);
