"""Other tools' formats: leanblueprint and SorryDB."""
