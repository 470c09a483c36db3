const NOT_JUST_COMMENTS = /^[^\S\n]*(?!\/\/)\S/m;

/** The modules between `// -----` marks. Each keeps its mark, which to the parser is a comment. */
export function splitInput(text: string): { text: string; firstLine: number }[] {
  let line = 1;
  const pieces = text.split(/(?=\/\/ -----)/).map((piece) => {
    const firstLine = line;
    line += piece.split("\n").length - 1;
    return { text: piece, firstLine };
  });
  const filled = pieces.filter((piece) => NOT_JUST_COMMENTS.test(piece.text));
  return filled.length > 0 ? filled : [{ text, firstLine: 1 }];
}
