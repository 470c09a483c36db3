const NOT_JUST_COMMENTS = /^[^\S\n]*(?!\/\/)\S/m;

/** The modules between `// -----` marks. Each keeps its mark, which to the parser is a comment. */
export function splitInput(text: string): { text: string; linesBefore: number }[] {
  let lines = 0;
  const pieces = text.split(/(?=\/\/ -----)/).map((piece) => {
    const linesBefore = lines;
    lines += piece.split("\n").length - 1;
    return { text: piece, linesBefore };
  });
  const filled = pieces.filter((piece) => NOT_JUST_COMMENTS.test(piece.text));
  return filled.length > 0 ? filled : [{ text, linesBefore: 0 }];
}
