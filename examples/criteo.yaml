# Criteo Labs' display advertising set: tabs, no header, 13 counts and 26 hashes.
#   cellpipe run train.txt --config examples/criteo.yaml --out runs/criteo
label: click
name: criteo
# A hash such as 12345e67 would read as a number.
categorical: [
  C1, C2, C3, C4, C5, C6, C7, C8, C9, C10, C11, C12, C13, C14, C15, C16, C17, C18, C19, C20,
  C21, C22, C23, C24, C25, C26
]
input:
  separator: tab
  header: false
  columns: [
    click, I1, I2, I3, I4, I5, I6, I7, I8, I9, I10, I11, I12, I13, C1, C2, C3, C4, C5, C6, C7, C8,
    C9, C10, C11, C12, C13, C14, C15, C16, C17, C18, C19, C20, C21, C22, C23, C24, C25, C26
  ]
