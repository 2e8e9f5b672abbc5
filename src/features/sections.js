// The features' parts of the page, in their order.
"use strict";

// A section takes the process and the chosen space, if it has one, and gives an element or null.
const FEATURES = {
  // These two take the whole report. The first also takes the processes that are on show.
  aboveProcesses: [dryRunSection, jobSection],
  processColumns: [jobColumns],
  endingOf: ({ ending }) => endingLabel(ending),
  // The answer: the space to open with, a sentence on a space, and who held the most of it.
  leadingSpaceName,
  headline,
  leadingHolder,
  beforeFlame: [
    (process, space) => roleTimelineSection(process, space) ?? timelineSection(process, space),
    rolesAndPhases,
    lifetimesSection,
    largestSection,
    holdersSection,
  ],
  beforeOps: [linesSection, leaksSection, growthSection, residentSection, strandedSection, splitSection, holesSection],
  afterOps: [kernelsSection],
  // Takes the process and the space, and gives the parts of ops that have a place in the program.
  flameBranches: lineBranches,
  // Each takes what the first cell of an op's row holds, and the op, and gives what it should hold.
  opCells: [withStacks],
};
