;;; friendpack.el --- Save a project from Emacs  -*- lexical-binding: t -*-

;;; Commentary:
;; M-x friendpack-snapshot keeps the project under a label.  Saving a file in a project that has
;; a .friend/ takes a checkpoint in the background.  Nothing is copied: see the crontab beside this.

;;; Code:

(defun friendpack-snapshot (label)
  "Save the current project with its context, under LABEL."
  (interactive "sLabel: ")
  (with-temp-buffer
    (call-process "friendpack" nil t nil "snapshot" "--" label)
    (message "%s" (string-trim (buffer-string)))))

(defun friendpack--in-project-p ()
  "Whether the current buffer is in a local project with a context, or in ~/.friend/.
That folder is the user-wide context, and does not make the home folder a project."
  (unless (file-remote-p default-directory)
    (let ((root (locate-dominating-file default-directory ".friend")))
      (and root
           (or (not (file-in-directory-p "~" root))
               (file-in-directory-p default-directory "~/.friend"))))))

(defun friendpack-checkpoint ()
  "Take a checkpoint if the current buffer is in a project with a context."
  (when (friendpack--in-project-p)
    (start-process "friendpack" "*friendpack*" "friendpack" "checkpoint" "-q")))

(add-hook 'after-save-hook #'friendpack-checkpoint)

(provide 'friendpack)
;;; friendpack.el ends here
